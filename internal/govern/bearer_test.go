package govern

import (
	"crypto/ed25519"
	"testing"
	"time"
)

func FuzzOnlyItsKeyMakesABearer(f *testing.F) {
	key, now := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), time.Unix(1e9, 0)
	good, err := SignBearer(key, now)
	if _, _, openErr := openBearer(good, now); err != nil || openErr != nil {
		f.Fatal(err, openErr)
	}
	for _, seed := range []string{good, good[:len(good)/2], "", "e30", "bnVsbA"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, token string) {
		if signer, nonce, err := openBearer(token, now); err == nil && (nonce == "" || !signer.Equal(key.Public())) {
			t.Errorf("%q opens as %x", token, signer)
		}
	})
}

func TestATokenIsNeverTakenForAFlag(t *testing.T) {
	for range 2000 {
		if token := NewToken(); token[0] == '-' {
			t.Fatal(token)
		}
	}
}

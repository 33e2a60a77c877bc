package client

import "testing"

// Dial sends nothing, so none of these addresses is reached.
func TestSecretsNeverTravelInTheClear(t *testing.T) {
	for address, want := range map[string]bool{
		"http://127.0.0.1:5773/": true, "http://localhost:1": true, "http://[::1]:1": true, "https://node.example": true,
		"http://node.example": false, "http://localhost.example": false, "node.example:5773": false, "https://me:pw@node.example": false,
	} {
		if _, err := Dial(address, "token", ""); (err == nil) != want {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

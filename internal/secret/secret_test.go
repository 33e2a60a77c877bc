package secret

import (
	"strings"
	"testing"
)

// made is no real key: each is built from it here, so that this file holds none.
const made = "Zq3Lr8Tn5Vw1Yb7Kd2Hf9Js4Mp6Xc0GaEuRiOoNlBtWz"

func TestFindsAndRedacts(t *testing.T) {
	for _, tc := range [][2]string{
		{"aws-access-key", "id AKIA" + strings.ToUpper(made[:16])},
		{"github-token", `token = "ghp_` + made[:36] + `"`},
		{"gitlab-token", "glpat-" + made[:20]},
		{"slack-token", "xoxb-" + made},
		{"stripe-key", "sk_live_" + made},
		{"google-api-key", "AIza" + made[:35]},
		{"model-api-key", "sk-ant-" + made},
		{"jwt", "eyJ" + made + ".eyJ" + made + "." + made},
		{"url-password", "postgres://app:" + made[:12] + "@db/main"},
		{"authorization", "Authorization: Bearer " + made},
		{"assigned-secret", `"dbPassword": "` + made[:14] + `",`},
		{"assigned-secret", "export AWS_SECRET_ACCESS_KEY=" + made[:40] + "\r"},
		{"private-key", "-----BEGIN OPENSSH PRIVATE" + " KEY-----\n" + made + "\n" + made + "\n-----END"},
	} {
		text := "İlk satır\n" + tc[1] + "\nlast\n"
		if got := Scan(text); len(got) != 1 || got[0].Rule != tc[0] || got[0].Line != 2 {
			t.Errorf("%q: %+v", tc[1], got)
		}
		if got := Redact(text); strings.Contains(strings.ToLower(got), strings.ToLower(made[:10])) || !strings.HasSuffix(got, "last\n") {
			t.Errorf("redacted to %q", got)
		}
	}
}

func TestLeavesWhatIsNoSecret(t *testing.T) {
	for _, text := range []string{
		"AKIAIOSFODNN7EXAMPLE", "ghp_" + strings.Repeat("x", 36), `password = "${DB_PASSWORD1}"`, "token = next_token(stream2)",
		"postgres://user:password@localhost/db", "https://example.com:8443/a@b", `secret: "/run/secrets/db1"`,
		"the file starts with -----BEGIN RSA PRIVATE KEY-----", "task-" + made, "ghp_" + made[:36] + " # " + Allow,
	} {
		if got := Scan(text); len(got) > 0 {
			t.Errorf("%q: %+v", text, got)
		}
	}
}

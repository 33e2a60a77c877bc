package policy

import "testing"

func TestWithHistoryChangesNothingElse(t *testing.T) {
	for before, want := range map[string]string{
		"repository: r": "repository: r\n\n# Done in another tracker, so they need no verdict.\nhistory:\n  - A\n  - B\n",
		"history:\n    # ours\n    - B # why\n    - X\n\n# more\nrepository: r\n": "history:\n    # ours\n    - B # why\n    - A\n\n# more\nrepository: r\n",
		"history:\r\n- C\r\n":                    "history:\r\n- C\r\n- A\r\n- B\r\n",
		"history: [X, C] # why\nrepository: r\n": "history: # why\n  - C\n  - A\n  - B\nrepository: r\n",
		"history:\nrepository: r\n":              "history:\n  - A\n  - B\nrepository: r\n",
		"history: [B, A]\n":                      "",
	} {
		if got, err := WithHistory([]byte(before), []string{"B", "A"}, []string{"X"}); err != nil || string(got) != want {
			t.Errorf("%q became %q (%v), want %q", before, got, err, want)
		}
	}
	if got, err := WithHistory([]byte("history:\n  - X\n"), nil, []string{"X"}); err != nil || string(got) != "history:\n" {
		t.Errorf("taking out the last gave %q (%v)", got, err)
	}
	if got, err := WithHistory([]byte("{repository: r, history: []}\n"), []string{"A"}, nil); err == nil {
		t.Errorf("a policy on one line became %q", got)
	}
}

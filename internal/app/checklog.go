package app

import (
	"context"

	"steersman/internal/check"
)

// CheckLogInput names a log as the evidence does. An empty name is the latest.
type CheckLogInput struct {
	Name string `json:"name"`
}

// CheckLogOutput is all that a check's commands printed.
type CheckLogOutput struct {
	Log string `json:"log"`
}

// CheckLog returns the full output of an earlier check.
var CheckLog = offer(anyAgent, define("check log", Anyone, func(_ context.Context, s *Session, in CheckLogInput) (out CheckLogOutput, err error) {
	repo, err := s.home()
	if err == nil {
		out.Log, err = check.Log(repo, in.Name)
	}
	return out, err
}))

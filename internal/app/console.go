package app

import "steersman/internal/ship"

// Window is what the sessions of one console share.
type Window struct{ folders ship.Folders }

package app

import (
	"context"

	"steersman/internal/demo"
	"steersman/internal/fault"
)

// Demo ships one task in a temporary repository.
var Demo = define("demo", Anyone, func(ctx context.Context, s *Session, d *demo.Demo) (*demo.Result, error) {
	if d == nil || d.Steer == nil {
		return nil, fault.Input("the demo runs only from the command line")
	}
	return d.Run(ctx, s.Person != nil)
})

// Package relay joins the connections of a listener to others.
package relay

import (
	"context"
	"io"
	"net"
)

// Serve joins each connection to one that dial makes, until ctx ends. When
// either side of a pair stops, both are closed.
func Serve(ctx context.Context, listener net.Listener, dial func() (net.Conn, error)) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer near.Close()
			far, err := dial()
			if err != nil {
				return
			}
			go func() {
				defer far.Close()
				_, _ = io.Copy(far, near) // the tools at the ends report what went wrong
			}()
			_, _ = io.Copy(near, far)
		}()
	}
}

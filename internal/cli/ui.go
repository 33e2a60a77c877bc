package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"io"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/web"
)

func (sh *shell) ui() *cobra.Command {
	var port int
	var stay bool
	cmd := &cobra.Command{
		Use: "ui", Short: "Review, sign and watch in a browser", Args: takes(0, 0),
		Long: `Serve the console on this machine's loopback, until it is interrupted. Whoever has
the link that it prints can read; only an approver's passkey can sign.`,
	}
	cmd.Flags().IntVar(&port, "port", 0, "listen on `PORT`, and not the repository's own; a passkey signs at one port only; 0 is any")
	cmd.Flags().BoolVar(&stay, "no-open", false, "print the link, and open no browser")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		s, err := sh.session()
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.Close()) }()
		window, err := app.OpenConsole.Call(cmd.Context(), s, app.Served{})
		if err != nil {
			return err
		}
		if !cmd.Flags().Changed("port") {
			port = web.UsualPort(window.Repository)
		}
		at, err := web.Listen(port)
		if err != nil {
			return err
		}
		token := rand.Text()
		pages, link := web.New(cmd.Context(), window, token), at.Origin()+web.Root+"?token="
		if err := sh.print(map[string]string{"url": link + token}, func(p *page) { p.line("The console is at %s", link+token) }); err != nil {
			return err
		}
		if !stay && !sh.json && s.Person != nil {
			browser.Stdout, browser.Stderr = io.Discard, io.Discard
			go func() { _ = browser.OpenURL(link + pages.Ticket()) }() // the link is printed too
		}
		return at.Serve(cmd.Context(), pages)
	}
	return cmd
}

// nodeConsole returns the console of a node, which opens to its monitor's token.
func nodeConsole(ctx context.Context, s *app.Session, served app.Served) (*web.Console, error) {
	window, err := app.OpenConsole.Call(ctx, s, served)
	if err != nil {
		return nil, err
	}
	return web.New(ctx, window, served.MonitorToken), nil
}

// exports names the files that `review` writes. "-" is standard output.
type exports struct {
	HTML     string `json:"html,omitempty"`
	Markdown string `json:"markdown,omitempty"`
}

func (e *exports) flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&e.HTML, "html", "", "write the packet to `FILE` as one page that loads nothing; - is stdout")
	cmd.Flags().StringVar(&e.Markdown, "markdown", "", "write it to `FILE` as Markdown, for a pull request; - is stdout")
}

func (sh *shell) export(ctx context.Context, id string, to exports) (err error) {
	s, err := sh.session()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	switch piped := to.HTML == "-" || to.Markdown == "-"; {
	case id == "":
		return fault.Input("name what to write").Next("steer review ID --html FILE")
	case to.HTML == to.Markdown, piped && sh.json:
		return fault.Input("each of --html, --markdown and --json needs a place of its own")
	}
	item, err := app.ReviewWithLog.Call(ctx, s, app.LoggedInput{ID: id})
	if err != nil {
		return err
	}
	html, err := web.HTML(item)
	if err != nil {
		return err
	}
	var piped []byte
	for name, content := range map[string][]byte{to.HTML: html, to.Markdown: web.Markdown(item.Item)} {
		if name == "-" {
			piped = content
		} else if name != "" {
			if err := disk.Write(sh.path(name), content, 0o666); err != nil {
				return fault.Input("%w", err)
			}
		}
	}
	return sh.print(to, func(p *page) {
		if p.block(string(piped)); piped == nil {
			p.line("Wrote the packet of %s.", item.ID)
		}
	})
}

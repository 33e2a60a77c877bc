package git

import "context"

// Init makes dir a new repository on the branch main, with a committer of its own.
func Init(ctx context.Context, dir, name, email string) (*Repo, error) {
	for _, args := range [][]string{
		{"init", "--quiet", "--template=", "--initial-branch=main"}, {"config", "user.name", name}, {"config", "user.email", email},
	} {
		if err := (invocation{dir: dir}).do(ctx, args...); err != nil {
			return nil, err
		}
	}
	return Find(dir)
}

// CommitAll commits every change in the checkout, and returns the commit.
func (r *Repo) CommitAll(ctx context.Context, message string) (string, error) {
	in, err := r.files(ctx)
	if err == nil {
		err = in.do(ctx, "add", "--all")
	}
	if err == nil {
		err = in.do(ctx, "commit", "--quiet", "--no-gpg-sign", "--allow-empty", "--message", message)
	}
	if err != nil {
		return "", err
	}
	return r.Resolve(ctx, "HEAD")
}

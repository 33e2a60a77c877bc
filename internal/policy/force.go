package policy

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/ledger"
	"steersman/internal/verdict"
)

// Stream holds, in each row's body, the chain as this store last trusted it.
const Stream = "meta/policy.json"

// Files is the policy's two files in one checkout or revision; nil if absent.
type Files struct{ Policy, Signed []byte }

// maxChain bounds the signed file, which holds every version of the policy.
const maxChain = 256 << 20

// ReadFiles reads them from a checkout, and follows no link out of it.
func ReadFiles(dir string) (Files, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Files{}, err
	}
	defer root.Close()
	var f Files
	read := func(name string, limit int64) ([]byte, error) {
		data, err := disk.ReadPlain(root, name, limit)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fault.Input("%s: %w", name, err)
		}
		return data, nil
	}
	if f.Policy, err = read(File, maxSize); err == nil {
		f.Signed, err = read(SignedFile, maxChain)
	}
	return f, err
}

// FilesAt reads them from a tree or commit.
func FilesAt(ctx context.Context, o *git.Objects, tree string) (Files, error) {
	blobs, err := o.Read(ctx, tree+":"+File, tree+":"+SignedFile)
	if err != nil {
		return Files{}, err
	}
	return Files{blobs[0], blobs[1]}, nil
}

// InForce is the policy that applies, and what in the files does not.
type InForce struct {
	*Policy
	Chain   Chain  // empty until there is an approver
	Adopted bool   // the repository has a policy at all
	Source  string // the text of steer.yaml as it stands
	Edited  bool   // steer.yaml differs from every signed version
	Fault   error  // why the files, or a part of them, have no effect
	Offered Chain  // a chain in the files that needs a human's trust
	Roots   []Root // the keys that vouch for themselves in it

	pinned uint64 // the version of the ledger's stream
	known  int    // how many versions it holds
}

// Digest names the policy in force, or is "" if none is signed.
func (f *InForce) Digest() string {
	if len(f.Chain) == 0 {
		return ""
	}
	return f.Chain.Last().Digest()
}

// Resolve decides what applies, given a chain that is trusted already and the
// files. They can only extend it. With nothing trusted, their first approver is.
func Resolve(trusted Chain, files Files) (*InForce, error) {
	f := &InForce{Chain: trusted, Adopted: files.Policy != nil || files.Signed != nil || len(trusted) > 0}
	offered, err := ParseChain(files.Signed)
	if shared := trusted.Shared(offered); err == nil && shared < len(offered) {
		var roots []Root
		roots, err = offered.Verify(shared)
		switch {
		case err != nil:
		case len(trusted) == 0 || shared == len(trusted) && len(roots) == 0:
			f.Chain = offered
		default:
			f.Offered, f.Roots = offered, roots
			err = fault.Refuse("%s does not follow from the policy that this machine trusts", SignedFile).
				Next("`steer review policy` shows how they differ")
		}
	}
	if err != nil && len(trusted) == 0 {
		return nil, err
	}
	f.Fault = err
	if f.Source, err = decode(files.Policy); err != nil {
		return nil, err
	}
	if len(f.Chain) == 0 {
		if f.Policy, err = Parse(f.Source); err != nil {
			return nil, err
		}
		f.Edited, f.Approvers = len(f.Approvers) > 0, nil
		return f, nil
	}
	if f.Policy, err = f.Chain.Last().Policy(); err != nil {
		return nil, err
	}
	// An older branch holds an older version, and that is no edit.
	own := f.Chain[:f.Chain.Shared(offered)].Last()
	if files.Policy == nil || f.Source == f.Chain.Last().Text || own != nil && f.Source == own.Text {
		return f, nil
	}
	edited, err := Parse(f.Source)
	if f.Fault == nil {
		f.Fault = err
	}
	f.Edited = err != nil || !edited.equal(f.Policy)
	return f, nil
}

// Load returns the policy in force in a checkout. The ledger, which may be nil,
// remembers the chain, so that files that replace or shorten it have no effect.
func Load(ctx context.Context, dir string, l ledger.Ledger) (*InForce, error) {
	f, err := Peek(ctx, dir, l)
	if err != nil || l == nil || len(f.Chain) <= f.known {
		return f, err
	}
	seen := ledger.Entry{Actor: "steer", Op: "policy_seen", Extra: verdict.Subject{"policy": f.Digest()}}
	if err = f.pin(ctx, l, seen, f.Chain); errors.Is(err, ledger.ErrConflict) {
		return Load(ctx, dir, l)
	}
	return f, err
}

// Peek is Load without the writing.
func Peek(ctx context.Context, dir string, l ledger.Ledger) (*InForce, error) {
	files, err := ReadFiles(dir)
	if err != nil {
		return nil, err
	}
	return peek(ctx, files, l)
}

func peek(ctx context.Context, files Files, l ledger.Ledger) (*InForce, error) {
	if l == nil {
		return Resolve(nil, files)
	}
	last, err := l.Last(ctx, Stream, ledger.Latest)
	if err != nil {
		return nil, err
	}
	var trusted Chain
	if last.Seq > 0 {
		body, err := l.Body(ctx, last)
		if err != nil {
			return nil, err
		}
		if trusted, err = ParseChain(body); err != nil {
			return nil, err
		}
	}
	f, err := Resolve(trusted, files)
	if err != nil {
		return nil, err
	}
	f.pinned, f.known = last.Seq, len(trusted)
	return f, nil
}

// pin makes chain the one that the store trusts.
func (f *InForce) pin(ctx context.Context, l ledger.Ledger, entry ledger.Entry, chain Chain) error {
	entry.Path, entry.Body = Stream, chain.Marshal()
	rows, err := l.Append(ctx, ledger.Expect{Stream: f.pinned}, entry)
	if err == nil {
		f.pinned = rows[0].Seq
	}
	return err
}

// Judging returns the policy under which a change from base is checked. It
// starts from the base's, so that a change cannot bring its own rules along.
func (f *InForce) Judging(ctx context.Context, o *git.Objects, base string) (*Policy, error) {
	if f.pinned > 0 {
		return f.Policy, nil
	}
	files, err := FilesAt(ctx, o, base)
	if err != nil {
		return nil, err
	}
	atBase, err := Resolve(nil, files)
	if err != nil {
		return nil, err
	}
	if n := len(atBase.Chain); n > 0 && atBase.Chain.Shared(f.Chain) == n {
		if roots, err := f.Chain.Verify(n); err == nil && len(roots) == 0 {
			return f.Policy, nil
		}
	}
	return atBase.Policy, nil
}

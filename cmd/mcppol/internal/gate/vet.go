package gate

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"mcppol.dev/mcppol/cmd/mcppol/internal/config"
	"mcppol.dev/mcppol/schemas"
)

// objection is asked before any server is started or contacted. It returns why that must not happen, or "".
func (r *Run) objection(ctx context.Context, target schemas.Target) string {
	return r.purpose.objection(r, ctx, target)
}

// vetAsItStands holds a server to its approval.
func (r *Run) vetAsItStands(ctx context.Context, target schemas.Target) string {
	server := *target.Server
	switch {
	case target.Discovered && server.LockOptional && server.Approved.State == schemas.Absent:
		return "as it was discovered and is not approved"
	case target.Config == "" && server.Approved.State == schemas.Unlisted:
		// A command line is the user's own, so it is started although the verdict will say that it is not approved.
		server.Approved.State, target.Server = schemas.Absent, &server
	}
	return r.judge.Objection(ctx, target)
}

// vetWithoutNeedOfLock lets facts be collected for a first approval.
func (r *Run) vetWithoutNeedOfLock(ctx context.Context, target schemas.Target) string {
	target.Server = new(*target.Server)
	target.Server.LockOptional = true
	return r.vetAsItStands(ctx, target)
}

// vetAsIfApproved judges a server as it would stand once approved. So a difference
// from its approval is no objection, and everything else still is.
func (r *Run) vetAsIfApproved(ctx context.Context, target schemas.Target) string {
	server := *target.Server
	if server.Approved.State == schemas.Failed {
		return r.judge.Objection(ctx, target)
	}
	if file := r.forgottenPin(target); file != "" {
		return fmt.Sprintf("as its approval pins %s, which no --pin covers; give the same --pin, or delete its entry from %s", file, r.lockPath)
	}
	server.Approved = schemas.Surface{State: schemas.Read, Source: r.lockPath, Launch: asApproved(server.Launch), Packages: server.Packages}
	if server.Code != nil {
		server.Approved.Code = asApproved(server.Code.Pinned(server.Launch))
	}
	target.Server = &server
	return r.judge.Objection(ctx, target)
}

// forgottenPin returns an approved file that a command line no longer pins, or "". Only an edit to a config is surely meant so.
func (r *Run) forgottenPin(target schemas.Target) string {
	code := target.Server.Code
	if target.Config != "" || code == nil {
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(target.Server.Approved.ApprovedCode().Files)) {
		if code.Files[name] != "" {
			continue
		}
		// A file that has been deleted from a pinned folder is an ordinary change.
		file, err := os.Lstat(config.PathFrom(".", filepath.Dir(r.lockPath), filepath.FromSlash(name)))
		if len(code.Files) == 0 || err == nil && !file.IsDir() {
			return name
		}
	}
	return ""
}

func asApproved(fact any) schemas.Definition {
	text, _ := schemas.Marshal(fact) // Facts can always be written.
	return schemas.Definition{JSON: string(text), Version: 1}
}

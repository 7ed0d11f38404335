package gate

import (
	"context"
	"slices"

	"mcppol.dev/mcppol/schemas"
)

// vet is asked before any server is started or contacted. It returns why that must not happen, or "".
func (r *Run) vet(ctx context.Context, target schemas.Target) string {
	return r.purpose.vet(r, ctx, target)
}

// vetAsItStands holds a server to its approval.
func (r *Run) vetAsItStands(ctx context.Context, target schemas.Target) string {
	if target.Discovered && target.Server.Approved.State != schemas.Read {
		return "as it was discovered and is not approved"
	}
	return r.judge.Objection(ctx, target)
}

// vetAsIfApproved judges a server as it would stand once approved. So a difference
// from its approval is no objection, and everything else still is.
func (r *Run) vetAsIfApproved(ctx context.Context, target schemas.Target) string {
	server := *target.Server
	if server.Approved.State == schemas.Failed {
		return r.judge.Objection(ctx, target)
	}
	earlier := server.Approved
	server.Approved = schemas.Surface{State: schemas.Read, Source: r.lockPath, LockFormat: newestLockFormat, Launch: asApproved(server.Launch)}
	switch {
	case dropsPinByOversight(target):
		server.Approved.Code = earlier.Code
	case server.Code == nil:
	case server.Code.Unresolved == "" || gaveUpPin(earlier, server.Launch):
		server.Approved.Code = asApproved(server.Code)
	default:
		// A package that was pinned must not lose its pin because a registry is down.
		code := approvedCode(earlier)
		code.Files = server.Code.Files
		server.Approved.Code = asApproved(code)
	}
	target.Server = &server
	return r.judge.Objection(ctx, target)
}

// dropsPinByOversight reports whether a command line lacks the --pin of its approval. Only an edit to a config can be meant so.
func dropsPinByOversight(target schemas.Target) bool {
	code := target.Server.Code
	return target.Config == "" && code != nil && len(code.Files) == 0 && len(approvedCode(target.Server.Approved).Files) > 0
}

// gaveUpPin reports whether a launch has been edited into one whose package cannot be told, as by putting
// another program in front of its runner. No registry will ever resolve that, so it is approved without a pin.
func gaveUpPin(earlier schemas.Surface, launch schemas.Launch) bool {
	var approved schemas.Launch
	_ = schemas.Unmarshal("", []byte(earlier.Launch.JSON), &approved) // Without one, the pin is kept.
	isUnnamed := func(p schemas.Package) bool { return p.Name == "" }
	wasNamed := len(approved.Packages()) > 0 && !slices.ContainsFunc(approved.Packages(), isUnnamed)
	return wasNamed && slices.ContainsFunc(launch.Packages(), isUnnamed)
}

// newestLockFormat is the format in which an approval is recorded today.
const newestLockFormat = 2

// approvedCode returns what an approval pins of a server's code, which may be nothing.
func approvedCode(approved schemas.Surface) (code schemas.Code) {
	_ = schemas.Unmarshal("", []byte(approved.Code.JSON), &code) // The rules report code that cannot be read.
	return code
}

func asApproved(fact any) schemas.Definition {
	text, _ := schemas.Marshal(fact) // Facts can always be written.
	return schemas.Definition{JSON: string(text), Version: 1}
}

// Package facts reads saved facts. It is all that knows of their earlier formats.
package facts

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/collectors/lock"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

// Read reads the facts that any release wrote, and migrates them to today's format.
// If that masks more of them, its digests compare with those of the lock, which may be nil.
func Read(ctx context.Context, name string, text []byte, approvals *lock.Lock) (*schemas.Facts, error) {
	format, err := schemas.FormatOf(name, text, "facts", "targets")
	if err != nil {
		return nil, err
	}
	var options []json.Options
	if format == 2 {
		options = append(options, json.WithUnmarshalers(json.UnmarshalFromFunc(readSurfaceOfFormat2)))
	}
	facts := new(schemas.Facts)
	if err := schemas.Unmarshal(name, text, facts, options...); err != nil {
		return nil, err
	}
	facts.Version = schemas.Format
	for i := range facts.Targets {
		target := &facts.Targets[i]
		if !target.Disabled && (target.Server == nil) == (target.Host == nil) {
			return nil, fmt.Errorf("%s: target %q must be either a server or a host", name, target.Name)
		}
		if format == 1 {
			migrateFormat1(ctx, target, approvals)
			// It did not say whether it held all of a config's servers.
			if target.Config != "" && !slices.Contains(facts.Partial, target.Config) {
				facts.Partial = append(facts.Partial, target.Config)
			}
		}
		if format == 2 && target.Server != nil {
			mask(ctx, target, approvals)
		}
		if format < 3 && target.Server != nil {
			addPackages(target.Server)
			migrateCode(target.Server)
			addLack(&target.Server.Approved, schemas.RecordOfExtras)
			addLack(&target.Server.Live, schemas.RecordOfExtras)
		}
	}
	return facts, nil
}

// readSurfaceOfFormat2 reads one that says in which format it was approved.
func readSurfaceOfFormat2(decoder *jsontext.Decoder, into *schemas.Surface) error {
	type plainSurface schemas.Surface
	var stored struct {
		plainSurface
		LockFormat int `json:"lockFormat"`
	}
	err := json.UnmarshalDecode(decoder, &stored)
	if *into = schemas.Surface(stored.plainSurface); stored.LockFormat == 1 {
		into.Lacks = schemas.Records
	}
	return err
}

func migrateFormat1(ctx context.Context, target *schemas.Target, approvals *lock.Lock) {
	// Only a config's entry had an origin.
	target.Config = target.Origin.Source
	server := target.Server
	if server == nil {
		if target.Host != nil {
			target.Host.Command = strings.Join(new(secret.Redactor).Args(strings.Split(target.Host.Command, " ")), " ")
		}
		return
	}
	mask(ctx, target, approvals)
	server.Live.Lacks = schemas.Records
	if server.Approved.State == schemas.Read {
		server.Approved.Lacks = schemas.Records
	}
}

// mask hides what an earlier release left in the clear.
func mask(ctx context.Context, target *schemas.Target, approvals *lock.Lock) {
	server := target.Server
	if server.Launch.Reach() == target.Name {
		target.Name = secret.ForStored(target.Name, schemas.Surface{}).StoredLaunch(server.Launch).Reach()
	}
	redactor := secret.ForStored(target.Name, approvals.Approved(target.Name))
	server.Launch = redactor.StoredLaunch(server.Launch)
	approved := server.Approved.ApprovedLaunch()
	if masked := redactor.StoredLaunch(approved); !reflect.DeepEqual(masked, approved) {
		text, _ := schemas.Marshal(masked) // It was just read as JSON.
		server.Approved = server.Approved.WithLaunchOf(schemas.Surface{Launch: schemas.Definition{JSON: string(text)}})
	}
	for _, surface := range []*schemas.Surface{&server.Live, &server.Declared, &server.Approved} {
		*surface = redactor.StoredSurface(ctx, *surface)
	}
}

// migrateCode is for the formats that had no trees.
func migrateCode(server *schemas.Server) {
	for _, side := range []*schemas.Surface{&server.Live, &server.Approved} {
		if server.Launch.Command != "" || len(server.Launch.Fields) > 0 {
			addLack(side, schemas.RecordOfTree)
		}
	}
	if server.Code != nil {
		lock.MigrateFiles(server.Code.Files)
	}
	if approved := server.Approved.ApprovedCode(); len(approved.Files) > 0 {
		lock.MigrateFiles(approved.Files)
		text, _ := schemas.Marshal(approved) // It was just read as JSON.
		server.Approved.Code.JSON = string(text)
		for i := range server.Approved.Others {
			server.Approved.Others[i].Code = server.Approved.Code
		}
	}
}

func addLack(side *schemas.Surface, record schemas.Record) {
	if side.State != schemas.Read || side.Lacking(record) {
		return
	}
	side.Lacks = append(slices.Clone(side.Lacks), record)
	for i := range side.Others {
		side.Others[i].Lacks = side.Lacks
	}
}

func addPackages(server *schemas.Server) {
	server.Packages = runner.Packages(server.Launch)
	server.Approved.Packages = runner.Packages(server.Approved.ApprovedLaunch())
	for i := range server.Approved.Others {
		server.Approved.Others[i].Packages = server.Approved.Packages
	}
}

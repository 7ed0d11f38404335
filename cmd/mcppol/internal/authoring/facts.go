package authoring

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// example is rule.#Example.
type example struct {
	Name           string          `json:"name"`
	Live           json.RawMessage `json:"live"`
	Declared       json.RawMessage `json:"declared"`
	Approved       json.RawMessage `json:"approved"`
	Launch         *schemas.Launch `json:"launch"`
	ApprovedLaunch *schemas.Launch `json:"approvedLaunch"`
	Code           *schemas.Code   `json:"code"`
	ApprovedCode   json.RawMessage `json:"approvedCode"`
	Auth           *schemas.Auth   `json:"auth"`
	ApprovedAuth   json.RawMessage `json:"approvedAuth"`
	Locked         bool            `json:"locked"`
	Disabled       bool            `json:"disabled"`
	Guarded        bool            `json:"guarded"`

	Host    *schemas.Host      `json:"host"`
	Servers map[string]example `json:"servers"`
	Call    *struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"call"`

	Params map[string]json.RawMessage `json:"params"`
	Want   []map[string]any           `json:"want"`
}

// readExample decodes one. The error for an unknown field lists the known ones.
func readExample(text []byte) (e example, err error) {
	whole := gjson.ParseBytes(text)
	if err := checkFields("an example", whole, fieldsOf[example]()); err != nil {
		return e, err
	}
	if err = schemas.Unmarshal("the example", text, &e); err == nil {
		return e, nil
	}
	return e, cmp.Or(
		checkFields("`launch`", whole.Get("launch"), fieldsOf[schemas.Launch]()),
		checkFields("`code`", whole.Get("code"), fieldsOf[schemas.Code]()),
		checkFields("`auth`", whole.Get("auth"), fieldsOf[schemas.Auth]()),
		checkFields("`call`", whole.Get("call"), []string{"name", "arguments"}),
		err,
	)
}

func checkFields(called string, object gjson.Result, known []string) error {
	for name := range object.Map() {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s has no field %q; its fields are %s", called, name, strings.Join(known, ", "))
		}
	}
	return nil
}

// fieldsOf returns the names that a struct's fields have in JSON.
func fieldsOf[T any]() (names []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

// exampleConfig is the config that lists an example's servers.
const exampleConfig = "example"

func (e example) config(ctx context.Context) engine.Config {
	config := engine.Config{Name: cmp.Or(e.Name, exampleConfig)}
	for name, server := range e.Servers {
		server.Name = name
		if server.Live == nil {
			server.Live = json.RawMessage(`{"tools": []}`)
		}
		config.Servers = append(config.Servers, server.target(ctx))
	}
	return config
}

// target builds the facts that the example describes. Nothing in it is started or contacted.
func (e example) target(ctx context.Context) schemas.Target {
	target := schemas.Target{Name: cmp.Or(e.Name, "example"), Disabled: e.Disabled, Host: e.Host}
	if e.Host != nil {
		return target
	}
	server := &schemas.Server{
		Live:     readSide(ctx, "live", e.Live),
		Declared: readSide(ctx, "declared", e.Declared),
		Approved: e.approval(ctx),
		Code:     e.Code,
		Guarded:  e.Guarded,
		Auth:     e.Auth,
	}
	if e.Launch != nil {
		server.Launch = masked(*e.Launch)
		server.Packages = runner.Packages(server.Launch)
		target.Config, target.Origin = exampleConfig, schemas.Location{Source: "launch"}
	}
	target.Server = server
	return target
}

func (e example) approval(ctx context.Context) schemas.Surface {
	approved := readSide(ctx, "approved", e.Approved)
	if e.Approved == nil && e.Locked {
		approved.State = schemas.Unlisted
	}
	for _, d := range []*schemas.Definition{&approved.Instructions, &approved.ServerInfo} {
		if d.JSON != "" {
			d.Version = 1
		}
	}
	for _, kind := range schemas.PinnedKinds {
		list := kind.In(&approved)
		if list == nil {
			continue
		}
		for i := range list.Items {
			list.Items[i].Version = 1
		}
	}
	if e.ApprovedLaunch != nil {
		text, _ := schemas.Marshal(masked(*e.ApprovedLaunch)) // It was just read as JSON.
		approved.Launch = schemas.Definition{JSON: string(text), Version: 1}
		approved.Packages = runner.Packages(*e.ApprovedLaunch)
	}
	approved.Code = schemas.Definition{JSON: string(e.ApprovedCode)}
	approved.Auth = schemas.Definition{JSON: string(e.ApprovedAuth)}
	return approved
}

// entryOf returns one all of whose files hold the same text.
func entryOf(text []byte) collectors.Entry {
	return collectors.Entry{
		References: regexp.MustCompile(`\$\{[^}]+\}`),
		Open:       func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(text)), nil },
	}
}

// readSide has the real collector read a listing or a declaration.
func readSide(ctx context.Context, side string, text []byte) schemas.Surface {
	switch {
	case text == nil:
		return schemas.Surface{State: schemas.Absent, Reason: "the example has no `" + side + "`"}
	case side == "declared":
		return new(collectors.Collector).Describe(collectors.Server{Entry: entryOf(text), Declared: side}).DeclaredFile(ctx)
	}
	return new(collectors.Collector).Server(ctx, collectors.Server{Entry: entryOf(text), Live: side}).Server.Live
}

// masked returns a launch as facts hold it. Digests are salted at random, so an example keeps only those that it writes itself.
func masked(launch schemas.Launch) schemas.Launch {
	facts := new(collectors.Collector).Describe(collectors.Server{Entry: entryOf(nil), Launch: launch}).Facts().Server.Launch
	facts.Masked = launch.Masked
	return facts
}

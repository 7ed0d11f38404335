package item

import (
	"encoding/json"

	"mcppol.dev/mcppol/schemas"
)

// approval is what a lock says of a server, apart from its listing.
type approval struct {
	facts      *schemas.Surface
	isRequired bool
	// The launch is read by several rules, so it is decoded once.
	decodedLaunch *launch
}

func (a *approval) Field(name string) any {
	switch name {
	case "inUse":
		return a.facts.State == schemas.Read || a.facts.State == schemas.Unlisted
	case "required":
		return a.isRequired
	case "hasEntry":
		return a.facts.State == schemas.Read
	case "format":
		return a.format()
	case "lacks":
		return a.lacks()
	case "launch":
		return a.launch()
	case "code":
		return code{a.code()}
	case "auth":
		return auth{decode[schemas.Auth](a.facts.Auth)}
	case "launchVersion":
		return a.facts.Launch.Version
	case "instructionsVersion":
		return a.facts.Instructions.Version
	}
	return nil
}

func (a *approval) format() int {
	switch {
	case a.facts.State != schemas.Read:
		return 0
	case a.facts.Lacking(schemas.RecordOfFields):
		return 1
	case len(a.facts.Lacks) > 0:
		return 2
	}
	return schemas.Format
}

func (a *approval) lacks() (names []string) {
	for _, record := range a.facts.Lacks {
		names = append(names, string(record))
	}
	return names
}

// launch is empty if it cannot be read, and so differs from any real one.
func (a *approval) launch() *launch {
	if a.decodedLaunch == nil {
		a.decodedLaunch = new(launch)
		if approved := decode[schemas.Launch](a.facts.Launch); approved != nil {
			a.decodedLaunch = &launch{Launch: *approved, packages: a.facts.Packages}
		}
	}
	return a.decodedLaunch
}

func (a *approval) code() *schemas.Code { return decode[schemas.Code](a.facts.Code) }

// decode returns nil for a definition that is not stated, or is no T.
func decode[T any](d schemas.Definition) *T {
	value := new(T)
	if d.JSON == "" || schemas.Unmarshal("", []byte(d.JSON), value) != nil {
		return nil
	}
	return value
}

// encode turns one of our own facts into a definition.
func encode(value any) *definition {
	text, _ := json.Marshal(value) // Facts came from JSON, or are about to become it.
	return newDefinition(schemas.Definition{JSON: string(text)})
}

// auth is how a server asked its client to sign in.
type auth struct{ *schemas.Auth }

func (a auth) Field(name string) any {
	if name == "known" {
		return a.Auth != nil
	}
	if a.Auth == nil {
		a.Auth = new(schemas.Auth)
	}
	return Record{
		"demanded": a.Demanded, "issuer": a.Issuer, "configuredIssuer": a.Configured,
		"requestedScopes": a.Requested, "grantedScopes": a.Granted,
	}[name]
}

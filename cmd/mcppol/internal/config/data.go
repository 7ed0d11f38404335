package config

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// data is a file of plain data in CUE, JSON or YAML, and the schema that it should follow.
type data struct {
	name          string
	value, schema cue.Value
	// spellings is nil unless the file is YAML.
	spellings spellings
	// passed holds the outlines of the values that have been found to follow the schema.
	passed sync.Map
}

func readData(name string, text []byte, schemaFile string) (*data, error) {
	return engine.Loading(name, func() (*data, error) { return evaluate(name, text, schemaFile) })
}

func evaluate(name string, text []byte, schemaFile string) (*data, error) {
	syntax, err := parse(name, text)
	if err != nil {
		return nil, err
	}
	if languageOf(name) == inCUE {
		engine.GuardSizes(syntax)
	}
	schema, err := schemas.FS.ReadFile(schemaFile)
	if err != nil {
		return nil, err
	}
	ctx := cuecontext.New()
	d := &data{name: name, value: ctx.BuildFile(syntax), schema: ctx.CompileBytes(schema)}
	// A reference or an alias costs nothing until it is written out.
	if (languageOf(name) == inCUE || languageOf(name) == inYAML) && sizeOf(d.value, schemas.MaxBytes) > schemas.MaxBytes {
		return nil, fmt.Errorf("%s: comes to more than %d MiB of data; look for a repetition or an alias that runs away", name, schemas.MaxBytes>>20)
	}
	if err := d.value.Validate(); err != nil {
		return nil, describe(name, 1, err)
	}
	if languageOf(name) == inYAML {
		d.spellings, err = spellingsOf(name, text)
	}
	return d, err
}

func (d *data) at(v cue.Value) schemas.Location {
	return schemas.Location{Source: d.name, Line: max(1, v.Pos().Line())}
}

// setting returns a string and its place. Its value is empty if there is no such string.
func (d *data) setting(v cue.Value) engine.Setting {
	value, _ := v.String()
	return engine.Setting{Value: value, At: d.at(v)}
}

// check holds v to a definition of the schema.
func (d *data) check(v cue.Value, definition string) error {
	schema := d.schema.LookupPath(cue.ParsePath(definition))
	err := describe(d.name, d.at(v).Line, v.Unify(schema).Validate(cue.Concrete(true)))
	if err == nil {
		return nil
	}
	var known []string
	fields, _ := schema.Fields(cue.Optional(true)) // A definition is a struct.
	for fields.Next() {
		known = append(known, fields.Selector().Unquoted())
	}
	for name := range members(v) {
		if name != "" && !slices.Contains(known, name) {
			return fmt.Errorf("%w; the fields of %s are %s", err, definition, strings.Join(known, ", "))
		}
	}
	return err
}

// decode checks v, and fills in a Go value.
func (d *data) decode(v cue.Value, definition string, into any) error {
	// The schemas give only fields and their types, so a fleet's entries need one check for each outline among them.
	key := definition + outline(v)
	_, hasPassed := d.passed.Load(key)
	if !hasPassed || v.Validate(cue.Concrete(true)) != nil {
		if err := d.check(v, definition); err != nil {
			return err
		}
		d.passed.Store(key, true)
	}
	return describe(d.name, d.at(v).Line, v.Decode(into))
}

// outline spells out the names and types in a value.
func outline(v cue.Value) string {
	v, _ = v.Default()
	parts := []string{v.Kind().String()}
	for name, member := range members(v) {
		parts = append(parts, strconv.Quote(name), outline(member))
	}
	return "(" + strings.Join(parts, " ") + ")"
}

// field returns a member of v, or its default if it has one.
func field(v cue.Value, name string) cue.Value {
	member, _ := v.LookupPath(cue.MakePath(cue.Str(name))).Default()
	return member
}

// each returns the members of one of the file's top-level fields.
func (d *data) each(name string) iter.Seq2[string, cue.Value] { return members(field(d.value, name)) }

// members returns a struct's members by name, or a list's elements with no name.
func members(v cue.Value) iter.Seq2[string, cue.Value] {
	return func(yield func(string, cue.Value) bool) {
		switch v.Kind() {
		case cue.ListKind:
			list, _ := v.List() // The kind says that it is one.
			for list.Next() {
				if !yield("", list.Value()) {
					return
				}
			}
		case cue.StructKind:
			fields, err := v.Fields()
			for err == nil && fields.Next() {
				if !yield(fields.Selector().Unquoted(), fields.Value()) {
					return
				}
			}
		}
	}
}

// sizeOf returns about how many bytes a value would take if each reference in it were written out. It stops soon after limit.
func sizeOf(v cue.Value, limit int) int {
	const perValue = 32
	v, _ = v.Default()
	size := perValue
	if v.Kind() == cue.StringKind {
		text, _ := v.String()
		size += len(text)
	}
	for name, member := range members(v) {
		size += len(name) + sizeOf(member, limit-size)
		if size > limit {
			break
		}
	}
	return size
}

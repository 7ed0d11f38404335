package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"
	cuejson "cuelang.org/go/encoding/json"

	"mcppol.dev/mcppol/schemas"
)

// Param is a value for a parameter.
type Param struct {
	Name string
	// Value is JSON. If Loose, it is text as typed on a command line: a string if the parameter takes that string, and JSON otherwise.
	Value string
	Loose bool
	// FromConfig marks a value that only a parameter in enforce.configurable may be given.
	FromConfig bool
	At         schemas.Location
}

// parameterBlocks returns the values of a file's top-level `params` fields.
func parameterBlocks(file *ast.File) (blocks []ast.Expr) {
	for _, decl := range file.Decls {
		if field, ok := decl.(*ast.Field); ok && label(field) == "params" {
			blocks = append(blocks, field.Value)
		}
	}
	return blocks
}

// setParameters gives each package that declares a parameter the value that was given for it, and returns the values of them all.
// The values are added to the packages as more files, so that they also reach the rules that are imported.
func (l *loader) setParameters(given []Param) (map[string]json.RawMessage, error) {
	declaring := slices.DeleteFunc(slices.Clone(l.packages), func(p *pkg) bool { return !p.declaresParameters() })
	declared, err := l.parametersOf(declaring)
	if err != nil {
		return nil, err
	}
	fromConfig := slices.DeleteFunc(slices.Clone(given), func(param Param) bool { return !param.FromConfig })
	// The pipeline's own values come first, since enforce.configurable may depend on them.
	for _, p := range declaring {
		if err := errors.Join(p.checkParameterUses(declared[p]), l.bind(p, declared[p], given, false)); err != nil {
			return nil, err
		}
	}
	for _, p := range declaring {
		if err := l.checkConfigurable(p, declared[p], fromConfig); err != nil {
			return nil, err
		}
	}
	for _, p := range declaring {
		if err := l.bind(p, declared[p], given, true); err != nil {
			return nil, err
		}
	}
	if len(given) > 0 {
		if declared, err = l.parametersOf(declaring); err != nil {
			return nil, err
		}
	}
	if err := l.handDown(declaring, declared); err != nil {
		return nil, err
	}
	if l.handedDown {
		if declared, err = l.parametersOf(declaring); err != nil {
			return nil, err
		}
	}
	return l.parameterValues(declaring, declared, given)
}

// handDown gives each parameter of an import the value that the policy itself has under that name, so that a name has one value.
func (l *loader) handDown(declaring []*pkg, declared map[*pkg]parameters) error {
	for _, imported := range declaring {
		var values []Param
		for _, p := range declaring {
			if p.own && !imported.own {
				values = append(values, p.overrides(declared[p], declared[imported])...)
			}
		}
		l.handedDown = l.handedDown || len(values) > 0
		if err := l.bind(imported, declared[imported], values, false); err != nil {
			return err
		}
	}
	return nil
}

// overrides returns those of a package's parameters that an import has with another value.
func (p *pkg) overrides(own, imported parameters) (values []Param) {
	for _, name := range slices.Sorted(maps.Keys(own)) {
		theirs, declares := imported[name]
		text, err := own[name].MarshalJSON()
		if !declares || err != nil {
			continue
		}
		value := Param{Name: name, Value: string(text), At: location(own[name].Pos())}
		theirText, _ := theirs.MarshalJSON()
		// Two helpers may just share a name, as they could before there were parameters.
		isUnrelated := value.fit(theirs) == nil && p.mayRead(name)
		if !bytes.Equal(text, theirText) && !isUnrelated {
			values = append(values, value)
		}
	}
	return values
}

func (p *pkg) declaresParameters() bool {
	return slices.ContainsFunc(p.files, func(file *ast.File) bool { return parameterBlocks(file) != nil })
}

// parameters holds a package's parameters by name.
type parameters map[string]cue.Value

// parametersOf evaluates packages as they now stand. A `params` that is no struct is an ordinary helper, and declares none.
func (l *loader) parametersOf(packages []*pkg) (map[*pkg]parameters, error) {
	all := map[*pkg]parameters{}
	for _, p := range packages {
		root, err := l.evaluate(p)
		if err != nil {
			return nil, err
		}
		all[p] = parameters{}
		p.params = field(root, "params")
		if p.params.IncompleteKind() != cue.StructKind {
			continue
		}
		fields, err := p.params.Fields(cue.Optional(true))
		if err != nil {
			return nil, describe(err)
		}
		for fields.Next() {
			all[p][fields.Selector().Unquoted()] = fields.Value()
		}
	}
	return all, nil
}

func (l *loader) evaluate(p *pkg) (cue.Value, error) {
	instance, err := l.instance(p)
	if err != nil {
		return cue.Value{}, err
	}
	root := cuecontext.New().BuildInstance(instance)
	if !field(root, "params").Exists() && root.Err() != nil {
		return cue.Value{}, describe(root.Err())
	}
	return root, nil
}

// bind gives each of a package's parameters the last value for it, if that is a config's or if it is not, as asked.
// Every value given must be lawful, even one that a later one overrides.
func (l *loader) bind(p *pkg, declared parameters, given []Param, fromConfig bool) error {
	settled := &ast.StructLit{}
	for i, param := range given {
		schema, declares := declared[param.Name]
		if !declares || param.FromConfig != fromConfig {
			continue
		}
		value := param.fit(schema)
		if value == nil {
			return fmt.Errorf("%s: the parameter %q cannot be %s: %s", param.At, param.Name, param.Value, param.misfit(schema))
		}
		if err := checkKeys(schema, cuecontext.New().BuildExpr(value)); err != nil {
			return fmt.Errorf("%s: the parameter %q %w", param.At, param.Name, err)
		}
		overridden := slices.ContainsFunc(given[i+1:], func(later Param) bool { return later.Name == param.Name })
		if !overridden {
			settled.Elts = append(settled.Elts, &ast.Field{Label: ast.NewString(param.Name), Value: value})
		}
	}
	if len(settled.Elts) == 0 {
		return nil
	}
	file := &ast.File{Filename: rulePackage + "/params.cue"}
	if p.name != "" {
		file.Decls = append(file.Decls, &ast.Package{Name: ast.NewIdent(p.name)})
	}
	file.Decls = append(file.Decls, &ast.Field{Label: ast.NewIdent("params"), Value: settled})
	p.files = append(p.files, file)
	clear(l.built)
	return nil
}

// misfit says why a value does not fit its parameter, in the author's words if the type ends in `| error("…")`.
func (p Param) misfit(declared cue.Value) string {
	explains := false
	if source := declared.Source(); source != nil {
		walk(source, func(node ast.Node) {
			call, isCall := node.(*ast.CallExpr)
			explains = explains || isCall && functionOf(call) == "error"
		})
	}
	if expr, err := cuejson.Extract(p.Name, []byte(p.Value)); err == nil && explains {
		return causeOf(declared.Unify(cuecontext.New().BuildExpr(expr)).Validate(cue.Concrete(true)))
	}
	return fmt.Sprintf("%s makes it %s", location(declared.Pos()), oneLine(declared))
}

// checkConfigurable refuses a config's value for a parameter that the policy does not leave to it.
func (l *loader) checkConfigurable(p *pkg, declared parameters, fromConfig []Param) error {
	for _, param := range fromConfig {
		schema, declares := declared[param.Name]
		if declares && !l.isConfigurable(p, param.Name) {
			return fmt.Errorf("%s: a config may not set the parameter %q: %s does not list it in enforce.configurable",
				param.At, param.Name, location(schema.Pos()).Source)
		}
	}
	return nil
}

// isConfigurable asks the module that declares a parameter, and the policy being loaded. Another import has no say.
func (l *loader) isConfigurable(declarer *pkg, name string) bool {
	for _, p := range l.packages {
		if !p.own && p.tree != declarer.tree {
			continue
		}
		root, err := l.evaluate(p)
		if err != nil {
			// It is reported when the package is read whole.
			continue
		}
		var names []string
		if root.LookupPath(cue.ParsePath("enforce.configurable")).Decode(&names) == nil && slices.Contains(names, name) {
			return true
		}
	}
	return false
}

// parameterValues returns each parameter's value as JSON. One that has none is refused if the policy reads it.
// If not, it may be a part of a template that is called `params`, as it could be before there were parameters.
func (l *loader) parameterValues(packages []*pkg, declared map[*pkg]parameters, given []Param) (map[string]json.RawMessage, error) {
	takesImportWhole := l.takesImportWhole()
	values := map[string]json.RawMessage{}
	for _, p := range packages {
		for _, name := range slices.Sorted(maps.Keys(declared[p])) {
			value := declared[p][name]
			isGiven := slices.ContainsFunc(given, func(param Param) bool { return param.Name == name })
			if err := checkDefault(p.params, name); err != nil && !isGiven && p.mayRead(name) {
				return nil, err
			}
			if err := value.Validate(); err != nil {
				return nil, describe(err)
			}
			text, err := value.MarshalJSON()
			if err != nil && p.mayRead(name) {
				return nil, problemAt(value.Pos(), "the parameter %q has no default; set it with --param %s=VALUE", name, name)
			}
			// An import's default need not be what its rules get from `base & {params: …}`.
			isKnown := p.own || isGiven || !takesImportWhole
			if err == nil && isKnown && values[name] == nil {
				values[name] = text
			}
		}
	}
	return values, nil
}

// fit returns the first reading of the value that the parameter's type accepts, or nil.
func (p Param) fit(declared cue.Value) ast.Expr {
	var readings []ast.Expr
	if p.Loose {
		readings = append(readings, ast.NewString(p.Value))
	}
	if expr, err := cuejson.Extract(p.Name, []byte(p.Value)); err == nil {
		readings = append(readings, expr)
	}
	for _, reading := range readings {
		value := declared.Unify(cuecontext.New().BuildExpr(reading))
		if value.Validate(cue.Concrete(true)) == nil {
			return reading
		}
	}
	return nil
}

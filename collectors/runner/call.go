package runner

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mcppol.dev/mcppol/schemas"
)

// findCall returns the runner's call that the words make, or nil.
func findCall(words []word) *call {
	program := ProgramName(words[0].text)
	for i := range runners {
		for _, spelling := range runners[i].calls {
			name, subcommand, _ := strings.Cut(spelling, " ")
			if name != program {
				continue
			}
			if c := readCall(&runners[i], strings.Fields(subcommand), words); c != nil {
				return c
			}
		}
	}
	return nil
}

// run records the packages of a call, and rewrites its words if there is a start for it.
func (r *reader) run(c *call, s scope) {
	options := c.options(s)
	c.checkOptions(options)
	first := len(r.found)
	common := Fetch{
		Package: schemas.Package{Ecosystem: c.ecosystem}, Tool: c.tool, Program: c.words[0].text,
		Flags: c.writtenFlags(), Options: options, Env: s.assigned, Dir: s.dir, call: first,
	}
	for _, at := range c.specs() {
		fetch := common
		fetch.Spec = c.text(at)
		fetch.prefix = readSpec(&fetch, at.word == c.operand)
		if c.ecosystem != OCI {
			fetch.Registry = c.registry(options, fetch.Name)
		}
		r.found = append(r.found, fetch)
	}
	if len(r.found) == first {
		common.Unparsed = c.words[0].text + " is given no package"
		r.found = append(r.found, common)
	}
	r.found[first].Command = c.chosenCommand()
	r.doubt(first, c.problem)
	r.search(c.arguments(), s, c.words[0].text+"'s package")

	switch start := r.starts[first]; {
	case start.Digest != "":
		c.words[c.operand].becomes = &[]string{r.found[first].prefix + start.Digest}
	case start.Program != nil:
		for _, i := range c.own {
			c.words[i].becomes = new([]string)
		}
		c.words[0].becomes = &start.Program
	}
}

func (c *call) writtenFlags() (flags []string) {
	for _, flag := range c.flags {
		if flag.at == (place{}) {
			flags = append(flags, flag.name)
		} else {
			flags = append(flags, flag.name+"="+flag.value)
		}
	}
	return flags
}

// specs returns where the packages are named, the one that is run first.
func (c *call) specs() []place {
	specs := c.places(c.from)
	if len(specs) == 0 && c.operand != 0 {
		specs = []place{{word: c.operand, end: len(c.words[c.operand].text)}}
	}
	for _, at := range c.places(c.with) {
		specs = append(specs, splitRequirements(c.text(at), at)...)
	}
	return specs
}

// chosenCommand returns the command that the call starts in place of its package's default one, or "".
func (c *call) chosenCommand() string {
	chosen := slices.Concat(c.places(c.script), c.places(c.entrypoint))
	switch {
	case len(chosen) > 0:
		// An empty entrypoint has the image's arguments run as a command.
		return cmp.Or(c.text(chosen[len(chosen)-1]), `""`)
	case len(c.places(c.from)) > 0 && c.operand != 0:
		return c.words[c.operand].text
	}
	return ""
}

// arguments returns the command that a package is given, which may start another runner.
func (c *call) arguments() []word {
	var words []word
	for _, at := range c.places(c.script) {
		words = append(words, word{text: c.text(at)})
	}
	switch {
	case c.operand == 0:
		return words
	case len(c.places(c.from)) > 0:
		return append(words, c.words[c.operand:]...)
	}
	return append(words, c.words[c.operand+1:]...)
}

// options returns the values of each flag. One that is not on the command line may be set by a variable.
func (c *call) options(s scope) map[string][]string {
	options := map[string][]string{}
	for _, flag := range c.flags {
		options[flag.name] = append(options[flag.name], flag.value)
	}
	written := maps.Clone(options)

	env := s.variables()
	for _, variable := range slices.Sorted(maps.Keys(env)) {
		name := c.flagOf(variable)
		if name == "" || env[variable] == "" || written[name] != nil {
			continue
		}
		if name == c.from || name == c.script {
			c.fail("the variable %s chooses what is run", variable)
		}
		options[name] = append(options[name], env[variable])
	}
	return options
}

// flagOf returns the flag for which a variable stands, or "".
func (c *call) flagOf(variable string) string {
	setting, isNPM := strings.CutPrefix(strings.ToLower(variable), "npm_config_")
	if !isNPM || !c.readsNPMConfig {
		return c.variables[variable]
	}
	if strings.HasPrefix(setting, "//") {
		return ""
	}
	return "--" + strings.ReplaceAll(setting, "_", "-")
}

func (c *call) checkOptions(options map[string][]string) {
	for name := range strings.FieldsSeq(c.opaque) {
		if options[name] != nil {
			c.fail("%s can bring in other packages", name)
		}
	}
	for _, script := range options[c.script] {
		if strings.ContainsAny(script, ";&|`$()\n") {
			c.fail("%s runs a command line of its own", c.script)
		}
	}
}

// registry lists everywhere that the options may send the runner for a package.
func (c *call) registry(options map[string][]string, name string) string {
	var sources []string
	for flag := range strings.FieldsSeq(c.registries) {
		sources = append(sources, options[flag]...)
	}
	packageScope, _, _ := strings.Cut(name, "/")
	if scoped := options["--"+packageScope+":registry"]; scoped != nil {
		sources = slices.Clone(scoped)
	}
	for flag := range strings.FieldsSeq(c.configs) {
		// As a variable, npm's prefix only says where global packages go.
		if flag == "--prefix" && c.places(flag) == nil {
			continue
		}
		for _, file := range options[flag] {
			sources = append(sources, "file:"+file)
		}
	}
	return strings.Join(slices.Compact(sources), " ")
}

package runner

import (
	"fmt"
	"strconv"
	"strings"
)

// call is a runner's command line, divided into flags and operands.
type call struct {
	*runner
	words []word
	flags []flagUse
	// operand is the index of the first word after the subcommand that is no flag, or 0.
	operand int
	// own holds the indexes of the words that the runner takes for itself, and does not pass on.
	own []int
	// problem is the first thing that was not understood.
	problem string
}

// flagUse is one use of a flag. A switch that stands alone has the value "true", and no place.
type flagUse struct {
	name, value string
	at          place
}

// readCall returns nil unless the words after the program start with the subcommand, flags aside.
func readCall(r *runner, subcommand []string, words []word) *call {
	c := &call{runner: r, words: words}
	flagsEnded := false
	for i := 1; i < len(words); i++ {
		text, from, isPassedOn := words[i].text, i, false
		switch {
		case text == "--" && !flagsEnded:
			flagsEnded = true
		case strings.HasPrefix(text, "-") && !flagsEnded:
			i = c.readFlag(i)
		case len(subcommand) > 0 && text == subcommand[0]:
			subcommand = subcommand[1:]
		case len(subcommand) > 0 && c.problem == "":
			return nil
		case len(subcommand) > 0:
			// This may be the value of the unknown flag before it.
		case c.operand == 0:
			c.operand = i
		default:
			isPassedOn = true
		}
		for ; from <= i && !isPassedOn; from++ {
			c.own = append(c.own, from)
		}
		if words[i].splits {
			c.fail("the shell may split %q into several arguments", words[i].text)
		}
		if c.operand != 0 && (flagsEnded || !c.trailingFlags) {
			break
		}
	}
	if len(subcommand) > 0 {
		return nil
	}
	return c
}

func (c *call) fail(format string, args ...any) {
	if c.problem == "" {
		c.problem = fmt.Sprintf(format, args...)
	}
}

// readFlag reads the flag in word i, and returns the index of its last word.
func (c *call) readFlag(i int) int {
	text := c.words[i].text
	if c.clusters && !strings.HasPrefix(text, "--") {
		return c.readCluster(i)
	}
	spelling, value, attached := strings.Cut(text, "=")
	name, takesValue := c.flag(spelling)
	switch {
	case name == "":
		c.fail("the flag %s is unknown", spelling)
	case takesValue && !attached:
		return c.readValue(name, i)
	case !attached && i+1 < len(c.words) && isBoolean(c.words[i+1].text):
		c.fail("it is unclear whether %s is the value of %s", c.words[i+1].text, spelling)
	case !attached:
		c.flags = append(c.flags, flagUse{name: name, value: "true"})
	case takesValue || isBoolean(value):
		c.addFlag(name, i, len(spelling)+1)
	default:
		// npm would take the value for the package.
		c.fail("the flag %s takes no value", spelling)
	}
	return i
}

// readCluster reads one-letter flags that share a dash. The rest of the word is the value of the first that takes one.
func (c *call) readCluster(i int) int {
	text := c.words[i].text
	for at := 1; at < len(text); at++ {
		name, takesValue := c.flag("-" + text[at:at+1])
		rest := text[at+1:]
		switch {
		case name == "":
			c.fail("the flag %s is unknown", strings.SplitN(text, "=", 2)[0])
			return i
		case strings.HasPrefix(rest, "="):
			c.addFlag(name, i, at+2)
			return i
		case takesValue && rest == "":
			return c.readValue(name, i)
		case takesValue:
			c.addFlag(name, i, at+1)
			return i
		}
		c.flags = append(c.flags, flagUse{name: name, value: "true"})
	}
	return i
}

// readValue takes the word after i as a flag's value.
func (c *call) readValue(name string, i int) int {
	if i+1 == len(c.words) || looksLikeFlag(c.words[i+1].text) {
		c.fail("the flag %s has no value", name)
		return i
	}
	c.addFlag(name, i+1, 0)
	return i + 1
}

func isBoolean(text string) bool { return text == "true" || text == "false" }

func looksLikeFlag(text string) bool {
	_, err := strconv.Atoi(text)
	return strings.HasPrefix(text, "-") && err != nil
}

func (c *call) addFlag(name string, word, start int) {
	text := c.words[word].text
	at := place{word: word, start: start, end: len(text)}
	c.flags = append(c.flags, flagUse{name: name, value: text[start:], at: at})
}

// places returns where the values of a flag are written.
func (c *call) places(name string) []place {
	var places []place
	for _, flag := range c.flags {
		if flag.name == name {
			places = append(places, flag.at)
		}
	}
	return places
}

func (c *call) text(at place) string { return c.words[at.word].text[at.start:at.end] }

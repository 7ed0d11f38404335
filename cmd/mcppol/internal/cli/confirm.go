package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"mcppol.dev/mcppol/schemas"
)

// confirm asks the user a question on the terminal. Without one, the answer is no.
func (a *app) confirm(question string) bool {
	if !a.canAsk() {
		return false
	}
	a.asking.Lock()
	defer a.asking.Unlock()
	fmt.Fprintf(a.stderr, "%s%s [y/N] ", map[bool]string{true: clearLine}[isTerminal(a.stderr)], schemas.Escape(question))
	// A terminal hands over one line at a time, so nothing is read ahead.
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

func (a *app) canAsk() bool {
	file, isFile := a.stderr.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && term.IsTerminal(int(os.Stdin.Fd()))
}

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
	if !term.IsTerminal(int(os.Stdin.Fd())) || !isTerminal(a.stderr) {
		return false
	}
	a.asking.Lock()
	defer a.asking.Unlock()
	fmt.Fprintf(a.stderr, "%s%s [y/N] ", clearLine, schemas.Escape(question))
	// A terminal hands over one line at a time, so nothing is read ahead.
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

// Command mcppol holds MCP servers and hosts to their word. See the README, or run mcppol --help.
package main

import (
	"os"

	"mcppol.dev/mcppol/cmd/mcppol/internal/cli"
)

func main() { os.Exit(cli.Main()) }

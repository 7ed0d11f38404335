package collectors

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/lazy"
	"mcppol.dev/mcppol/collectors/local"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

// loadsCode matches the variables whose values make a program load other code, or fetch it from elsewhere.
var loadsCode = lazy.Regexp(`(?i)^(PATH|PATHEXT|COMSPEC|SHELL|HOME|ENV|BASH_ENV|ZDOTDIR|CLASSPATH|GCONV_PATH|OPENSSL_(CONF|MODULES|ENGINES)|XDG_CONFIG_\w+` +
	`|(LD|DYLD|NPM_CONFIG|YARN|PNPM|COREPACK|BUN|DENO|UV|PIP|PIPX|DOCKER|CONTAINERS?|CARGO|GEM|BUNDLE|DOTNET|CORECLR|GIT_(SSH|CONFIG|EXEC|ASKPASS))(_\w+)?` +
	`|NODE_(OPTIONS|PATH|EXTRA_CA_CERTS|TLS_REJECT_UNAUTHORIZED)|PYTHON(PATH|HOME|STARTUP|USERBASE|WARNINGS|BREAKPOINT|EXECUTABLE|PYCACHEPREFIX)|VIRTUAL_ENV` +
	`|RUBY(OPT|LIB)|PERL5?(OPT|LIB)|PHPRC|PHP_INI_SCAN_DIR|\w*JAVA_(\w*OPTIONS|OPTS|HOME)|GO(PROXY|FLAGS|TOOLCHAIN|ROOT|SUMDB)|(HTTPS?|ALL)_PROXY|SSL_CERT_\w+)$`)

// addInputs pins what files put into a config's launch, as if each part were a file: the names in an envFile, those of its values
// that load code, and a {file:…} in the command line. Credentials are left out, so that rotating one needs no approval.
func (r *resolution) addInputs(written, launch schemas.Launch) {
	if r.entry.Config == "" || launch.Command == "" || r.lets(schemas.VariesCode) {
		return
	}
	// It is a fresh one, so that a digest does not depend on what else this machine has told the server's own.
	masker := new(secret.Redactor)
	pin := func(name, value string) {
		for _, folder := range [][2]string{{absolute(r.inDir("")), "${project}"}, {variablesNamed(inherited)["HOME"], "${home}"}} {
			if len(folder[0]) > 1 {
				value = replaceFolder(value, folder[0], folder[1])
			}
		}
		r.inputs[name] = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(value)))
	}
	for _, named := range envFilesOf(launch) {
		path := named.path
		// Starting the server reports one that cannot be read.
		values, _ := r.readEnvFile(r.inDir(path))
		file := r.nameOf(local.Found{Path: absolute(r.inDir(path)), IsFixed: filepath.IsAbs(path)}, variablesNamed(inherited))
		for name, value := range masker.Values(values) {
			if loadsCode().MatchString(name) {
				pin(file+"#"+name, value)
			} else if !named.isOptional {
				r.inputs[file+"#"+name] = "set"
			}
		}
	}
	// The rest of the line stays as it is written, so that a variable's value has no part in a digest.
	fromFiles := func(text string) string {
		return fileReference.ReplaceAllStringFunc(text, func(reference string) string {
			x := expansion{Entry: r.entry.Entry, redactor: r.redactor}
			return x.text(reference)
		})
	}
	line := append([]string{written.Command}, written.Args...)
	filled := slices.Clone(line)
	for i := range filled {
		filled[i] = fromFiles(filled[i])
	}
	for i, masked := range masker.Args(filled) {
		if filled[i] != line[i] {
			pin(fmt.Sprintf("%s#%d", fileReference.FindString(line[i]), i), masked)
		}
	}
	for name, value := range written.Env {
		if filled := fromFiles(value); filled != value && loadsCode().MatchString(name) {
			pin(fileReference.FindString(value)+"#"+name, masker.Values(map[string]string{name: filled})[name])
		}
	}
}

var fileReference = regexp.MustCompile(`\{file:[^}]+\}`)

// envFile is a file of variables. An optional one is usually missing in a pipeline, so its names are not pinned.
type envFile struct {
	path       string
	isOptional bool
}

// envFilesOf returns the entry's envFile, and those that node, uv and their like are told to read.
func envFilesOf(launch schemas.Launch) (files []envFile) {
	if launch.EnvFile != "" {
		files = append(files, envFile{path: launch.EnvFile})
	}
	for path := range strings.FieldsSeq(launch.Env["UV_ENV_FILE"]) {
		files = append(files, envFile{path: under(launch.Dir, path)})
	}
	for _, command := range runner.Commands(append([]string{launch.Command}, launch.Args...)) {
		for i, word := range command.Words {
			flag, path, isJoined := strings.Cut(word, "=")
			if !isJoined && i+1 < len(command.Words) {
				path = command.Words[i+1]
			}
			if (flag == "--env-file" || flag == "--env-file-if-exists") && path != "" {
				files = append(files, envFile{under(launch.Dir, under(command.Dir, path)), flag != "--env-file"})
			}
		}
	}
	return files
}

package oauth

import (
	"net/http"
	"regexp"
	"strings"
)

// Challenge is a 401 or a 403, with the parameters of its Bearer challenge if it has one.
type Challenge struct {
	Status int
	// Metadata is the address of the server's resource metadata.
	Metadata string
	Scopes   []string
	Error    string
}

// wantsScopes reports whether a token was refused for lack of the challenge's scopes.
func (c *Challenge) wantsScopes() bool {
	return c.Status == http.StatusForbidden && c.Error == "insufficient_scope" && len(c.Scopes) > 0
}

var (
	// challengePart matches the name of a scheme, or else a parameter with its quoted or bare value.
	challengePart = regexp.MustCompile(`([^\s,="]+)(\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?`)
	escapedByte   = regexp.MustCompile(`\\(.)`)
)

// ChallengeOf reads the WWW-Authenticate headers of a refusal. It returns nil for any other response.
func ChallengeOf(status int, header http.Header) *Challenge {
	if status != http.StatusUnauthorized && status != http.StatusForbidden {
		return nil
	}
	challenges := strings.Join(header.Values("WWW-Authenticate"), ", ")
	parameters := map[string]string{}
	inBearer := false
	for _, part := range challengePart.FindAllStringSubmatch(challenges, -1) {
		name, assignment, quoted, bare := strings.ToLower(part[1]), part[2], part[3], part[4]
		if assignment == "" {
			inBearer = name == "bearer"
		} else if inBearer {
			parameters[name] = escapedByte.ReplaceAllString(quoted, "$1") + bare
		}
	}
	return &Challenge{
		Status:   status,
		Metadata: parameters["resource_metadata"],
		Scopes:   sortedSet([]string{parameters["scope"]}),
		Error:    parameters["error"],
	}
}

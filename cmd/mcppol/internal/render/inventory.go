package render

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"path"
	"strconv"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/package-url/packageurl-go"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// inventory writes a CycloneDX document of what the report's servers run. It has no
// time or serial number, so that the same fleet always gives the same bytes.
func inventory(r *engine.Report, options Options) ([]byte, error) {
	var components []cdx.Component
	var services []cdx.Service
	for i := range r.Targets {
		t := &r.Targets[i]
		switch {
		case t.Launch == nil:
		case t.Launch.Command == "":
			services = append(services, service(t))
		case len(t.Packages) == 0:
			components = append(components, program(t))
		default:
			for _, p := range t.Packages {
				components = append(components, component(t, p))
			}
			for _, release := range t.Dependencies {
				components = append(components, dependency(t, release))
			}
		}
	}
	components = joinComponents(components)
	services = joinServices(services)

	bom := cdx.NewBOM()
	tool := cdx.Component{Type: cdx.ComponentTypeApplication, Name: "mcppol", Version: options.Version}
	bom.Metadata = &cdx.Metadata{Tools: &cdx.ToolsChoice{Components: &[]cdx.Component{tool}}}
	bom.Components = &components
	bom.Services = &services
	var out bytes.Buffer
	encoder := cdx.NewBOMEncoder(&out, cdx.BOMFileFormatJSON).SetPretty(true).SetEscapeHTML(false)
	if err := encoder.EncodeVersion(bom, cdx.SpecVersion1_6); err != nil {
		return nil, err
	}
	return []byte(schemas.Escape(out.String())), nil
}

// usedBy names the server behind a component or service.
func usedBy(t *engine.Target) *[]cdx.Property {
	name := "mcppol:server"
	if t.Disabled {
		name = "mcppol:disabled-server"
	}
	return &[]cdx.Property{{Name: name, Value: t.Title()}}
}

// joinComponents lists each once, with all the servers that run it.
func joinComponents(all []cdx.Component) []cdx.Component {
	joined := []cdx.Component{}
	for _, same := range groupBy(all, func(c cdx.Component) string { return c.BOMRef }) {
		var servers []cdx.Property
		for _, c := range same {
			servers = append(servers, *c.Properties...)
		}
		same[0].Properties = new(distinct(servers))
		joined = append(joined, same[0])
	}
	return joined
}

func joinServices(all []cdx.Service) []cdx.Service {
	joined := []cdx.Service{}
	for _, same := range groupBy(all, func(s cdx.Service) string { return s.BOMRef }) {
		var servers []cdx.Property
		for _, s := range same {
			servers = append(servers, *s.Properties...)
		}
		same[0].Properties = new(distinct(servers))
		joined = append(joined, same[0])
	}
	return joined
}

func service(t *engine.Target) cdx.Service {
	written := t.Launch.URL
	s := cdx.Service{BOMRef: "service:" + written, Name: written, Properties: usedBy(t)}
	address, err := url.Parse(written)
	if err != nil || address.Host == "" || strings.ContainsAny(address.Host, "${}") {
		// A variable stands where the host should be.
		return s
	}
	// A query may hold a variable or a mask, which an endpoint cannot.
	endpoint := url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}
	s.Name = address.Host
	s.Endpoints = &[]string{endpoint.String()}
	return s
}

// program stands for a command that fetches no package that mcppol can name.
func program(t *engine.Target) cdx.Component {
	return cdx.Component{
		BOMRef:      "command:" + commandLine(t),
		Type:        cdx.ComponentTypeApplication,
		Name:        t.Launch.Command,
		Description: commandLine(t),
		Properties:  usedBy(t),
	}
}

func component(t *engine.Target, p engine.Package) cdx.Component {
	if p.Name == "" {
		return program(t)
	}
	c := cdx.Component{Type: cdx.ComponentTypeApplication, Name: p.Name, Version: p.Resolved, Properties: usedBy(t)}
	if p.Pinned {
		c.Version = cmp.Or(p.Resolved, p.Version)
	}
	if p.Ecosystem == "oci" {
		c.Type = cdx.ComponentTypeContainer
	}
	c.PackageURL = packageURL(p, c.Version)
	// Two servers may have been given different contents under one version.
	c.BOMRef = strings.TrimSpace(cmp.Or(c.PackageURL, "package:"+p.Name+"@"+p.Version) + " " + p.Digest)
	c.Hashes = hashes(p.Digest)
	return c
}

func dependency(t *engine.Target, release schemas.Release) cdx.Component {
	c := component(t, engine.Package{Package: schemas.Package{Ecosystem: release.Ecosystem, Name: release.Name}, Resolved: release.Version, Digest: release.Digest})
	c.Type = cdx.ComponentTypeLibrary
	return c
}

// packageURL is "" for a package that comes from git, a URL or a folder.
func packageURL(p engine.Package, version string) string {
	qualifiers := map[string]string{}
	var namespace, name string
	switch {
	case p.Ecosystem == "oci":
		// An image's purl has its digest for a version, and its last name only.
		name = strings.ToLower(path.Base(p.Name))
		qualifiers["repository_url"] = imageRepository(p)
		version = p.Digest
		if p.Pinned {
			version = cmp.Or(p.Digest, p.Version)
		} else {
			qualifiers["tag"] = cmp.Or(p.Resolved, p.Version, "latest")
		}
	case strings.Contains(p.Name, ":"):
		return ""
	default:
		namespace, name = path.Split(p.Name)
		if strings.HasPrefix(p.Registry, "http") {
			first, _, _ := strings.Cut(p.Registry, " ")
			// What stands for a masked user and password would make it no URL.
			qualifiers["repository_url"] = strings.Replace(first, "[redacted]@", "", 1)
		}
	}
	purl := packageurl.NewPackageURL(p.Ecosystem, strings.TrimSuffix(namespace, "/"), name, version, packageurl.QualifiersFromMap(qualifiers), "")
	return purl.ToString()
}

func imageRepository(p engine.Package) string {
	switch {
	case p.Registry != "":
		return p.Name
	case strings.Contains(p.Name, "/"):
		return "docker.io/" + p.Name
	}
	return "docker.io/library/" + p.Name
}

// hashes reads a digest as npm writes it, "sha512-BASE64", or as the other registries do, "sha256:HEX".
func hashes(digest string) *[]cdx.Hash {
	algorithms := map[string]cdx.HashAlgorithm{"sha160": cdx.HashAlgoSHA1, "sha256": cdx.HashAlgoSHA256, "sha512": cdx.HashAlgoSHA512}
	_, encoded, isHex := strings.Cut(digest, ":")
	sum, err := hex.DecodeString(encoded)
	if !isHex {
		_, encoded, _ = strings.Cut(digest, "-")
		sum, err = base64.StdEncoding.DecodeString(encoded)
	}
	algorithm := algorithms["sha"+strconv.Itoa(8*len(sum))]
	if err != nil || algorithm == "" {
		return nil
	}
	return &[]cdx.Hash{{Algorithm: algorithm, Value: hex.EncodeToString(sum)}}
}

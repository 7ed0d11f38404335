package runner

import "strings"

// The ecosystems.
const (
	NPM  = "npm"
	PyPI = "pypi"
	OCI  = "oci"
)

// runner is one way of telling a tool to fetch a package and run it.
// Lists are separated by spaces, and "--yes|-y" gives a flag's name and then its other spellings.
type runner struct {
	// calls are the words that start it, such as "uv tool run". Flags may stand between them.
	calls     []string
	tool      string
	ecosystem string

	// switches take no value, and settings take one. A flag that is not listed is not understood.
	switches, settings string
	// from names the flag whose value is fetched in place of the first operand, and with the flag that adds a package.
	from, with string
	// registries are the settings that decide where packages come from, and configs those that name a file which may.
	registries, configs string
	// opaque are the settings that can bring in packages which the command line does not show.
	opaque string
	// script names the flag whose value is a shell's command line.
	script string
	// entrypoint names the flag that replaces an image's own command.
	entrypoint string

	// variables gives the flag for which each variable stands. With readsNPMConfig, so does every npm_config_NAME.
	variables      map[string]string
	readsNPMConfig bool
	// clusters allows "-it" and "-p80". With trailingFlags, flags after the package are the runner's too, up to "--".
	clusters, trailingFlags bool
}

var runners = []runner{
	{
		calls: []string{"npx"}, tool: "npm", ecosystem: NPM,
		switches: npmSwitches + " --no-install", settings: npmSettings + " --package|-p --shell",
		from: "--package", script: "--call",
		registries: "--registry", configs: "--userconfig --globalconfig --prefix", readsNPMConfig: true,
	},
	{
		calls: []string{"npm exec", "npm x"}, tool: "npm", ecosystem: NPM,
		switches: npmSwitches + " --no", settings: npmSettings + " --package",
		from: "--package", script: "--call",
		registries: "--registry", configs: "--userconfig --globalconfig --prefix", readsNPMConfig: true,
		trailingFlags: true,
	},
	{
		calls: []string{"pnpm dlx", "pnpx"}, tool: "pnpm", ecosystem: NPM,
		switches: "--silent|-s", settings: "--package --allow-build --reporter --loglevel --registry",
		from: "--package", registries: "--registry", configs: "--userconfig --globalconfig", readsNPMConfig: true,
		variables: map[string]string{"pnpm_config_registry": "--registry", "PNPM_CONFIG_REGISTRY": "--registry"},
	},
	{
		calls: []string{"yarn dlx"}, tool: "yarn", ecosystem: NPM,
		switches: "--quiet|-q", settings: "--package|-p",
		from: "--package", registries: "--registry", configs: "--rc-filename",
		variables: map[string]string{"YARN_NPM_REGISTRY_SERVER": "--registry", "YARN_RC_FILENAME": "--rc-filename"},
	},
	{
		calls: []string{"bunx", "bun x"}, tool: "bun", ecosystem: NPM,
		switches: "--bun|-b --no-install --verbose --silent --yes|-y", settings: "--package|-p",
		from: "--package", registries: "--registry", readsNPMConfig: true,
		variables: map[string]string{"BUN_CONFIG_REGISTRY": "--registry"},
	},
	{
		calls: []string{"uvx", "uv tool run", "uv tool uvx"}, tool: "uv", ecosystem: PyPI,
		switches: uvSwitches, settings: uvSettings, clusters: true,
		from: "--from", with: "--with",
		registries: "--index --extra-index-url --default-index --index-url --find-links", configs: "--config-file",
		opaque: "--with-editable --with-requirements --overrides",
		variables: map[string]string{
			"UV_INDEX": "--index", "UV_EXTRA_INDEX_URL": "--extra-index-url", "UV_DEFAULT_INDEX": "--default-index",
			"UV_INDEX_URL": "--index-url", "UV_FIND_LINKS": "--find-links", "UV_INDEX_STRATEGY": "--index-strategy",
			"UV_CONFIG_FILE": "--config-file", "UV_NO_CONFIG": "--no-config", "UV_OVERRIDE": "--overrides",
			"UV_CONSTRAINT": "--constraints", "UV_EXCLUDE_NEWER": "--exclude-newer", "UV_PRERELEASE": "--prerelease",
			"UV_RESOLUTION": "--resolution", "UV_PYTHON": "--python", "UV_WORKING_DIR": "--directory",
		},
	},
	{
		calls: []string{"pipx run"}, tool: "pipx", ecosystem: PyPI,
		switches: "--quiet|-q --verbose|-v --global --no-cache --system-site-packages --fetch-missing-python",
		settings: "--spec --with --python --index-url|-i --pip-args", clusters: true,
		from: "--spec", with: "--with", opaque: "--pip-args",
		registries: "--extra-index-url --index-url --find-links", configs: "--config-file",
		variables: map[string]string{
			"PIP_INDEX_URL": "--index-url", "PIP_EXTRA_INDEX_URL": "--extra-index-url", "PIP_FIND_LINKS": "--find-links",
			"PIP_CONFIG_FILE": "--config-file", "PIP_NO_INDEX": "--no-index", "PIP_CONSTRAINT": "--constraints", "PIP_PRE": "--pre",
		},
	},
	{
		calls: []string{"docker run", "docker container run"}, tool: "docker", ecosystem: OCI,
		switches: containerSwitches + " --debug|-D --tls --tlsverify --use-api-socket",
		settings: containerSettings + " --config --context --host|-H --tlscacert --tlscert --tlskey",
		clusters: true, entrypoint: "--entrypoint",
	},
	{
		calls: []string{"podman run", "podman container run"}, tool: "podman", ecosystem: OCI,
		switches: containerSwitches + podmanSwitches, settings: containerSettings + podmanSettings,
		clusters: true, entrypoint: "--entrypoint",
	},
}

const (
	// Negations such as --no-audit are left out. npx takes the next word for their value, and then reads flags after the package as its own.
	npmSwitches = `--yes|-y --quiet|-q --silent|-s --verbose|-d|-dd|-ddd --offline --prefer-offline --prefer-online
		--ignore-scripts --foreground-scripts --legacy-peer-deps --force|-f --strict-ssl --audit --fund --progress --update-notifier
		--engine-strict`
	npmSettings = `--call|-c --registry|--reg --cache --userconfig --globalconfig --prefix|-C --loglevel --tag --before
		--min-release-age --node-options --script-shell --cafile --proxy --https-proxy --noproxy --omit --include
		--fetch-retries --fetch-timeout`

	uvSwitches = `--isolated --no-env-file --lfs --no-index --upgrade|-U --no-sources --reinstall|--force-reinstall --pre
		--compile-bytecode|--compile --no-upgrade --no-preview --no-native-tls --no-system-certs
		--no-build-isolation --no-build --no-binary --no-cache|-n|--no-cache-dir --refresh --managed-python --no-managed-python
		--no-python-downloads --quiet|-q --verbose|-v --native-tls --system-certs --offline --no-progress --no-config --preview`
	uvSettings = `--from --with|-w --with-editable --with-requirements --constraints|--constraint|-c --build-constraints|--build-constraint|-b
		--overrides|--override --env-file --python-platform --torch-backend --index --default-index --index-url|-i
		--extra-index-url --find-links|-f --index-strategy --keyring-provider --upgrade-package|-P --upgrade-group
		--resolution --prerelease --prerelease-package --fork-strategy --exclude-newer --exclude-newer-package
		--no-sources-package --reinstall-package --link-mode --config-setting|--config-settings|-C --config-settings-package
		--no-build-isolation-package --no-build-package --no-binary-package --cache-dir --refresh-package --python|-p
		--python-preference --color --allow-insecure-host|--trusted-host --preview-features --directory --project --config-file`

	containerSwitches = `--detach|-d --disable-content-trust --init --interactive|-i --no-healthcheck --oom-kill-disable
		--privileged --publish-all|-P --quiet|-q --read-only --rm --sig-proxy --tty|-t`
	containerSettings = `--add-host --annotation --attach|-a --blkio-weight --blkio-weight-device --cap-add --cap-drop
		--cgroup-parent --cgroupns --cidfile --cpu-count --cpu-percent --cpu-period --cpu-quota --cpu-rt-period
		--cpu-rt-runtime --cpu-shares|-c --cpus --cpuset-cpus --cpuset-mems --detach-keys --device --device-cgroup-rule
		--device-read-bps --device-read-iops --device-write-bps --device-write-iops --dns --dns-option|--dns-opt --dns-search
		--domainname --entrypoint --env|-e --env-file --expose --gpus --group-add --health-cmd --health-interval
		--health-retries --health-start-interval --health-start-period --health-timeout --hostname|-h --io-maxbandwidth
		--io-maxiops --ip --ip6 --ipc --isolation --kernel-memory --label|-l --label-file --link --link-local-ip
		--log-driver --log-level --log-opt --mac-address --memory|-m --memory-reservation --memory-swap --memory-swappiness
		--mount --name --network|--net --network-alias|--net-alias --oom-score-adj --pid --pids-limit --platform
		--publish|-p --pull --restart --runtime --security-opt --shm-size --stop-signal --stop-timeout --storage-opt
		--sysctl --tmpfs --ulimit --user|-u --userns --uts --volume|-v --volume-driver --volumes-from --workdir|-w`

	// --rootfs is left out, since it makes the operand a folder.
	podmanSwitches = ` --env-host --http-proxy --no-hostname --no-hosts --passwd --read-only-tmpfs --remote|-r --replace
		--rmi --tls-verify --unsetenv-all`
	podmanSettings = ` --arch --authfile --cert-dir --cgroup-conf --cgroup-manager --cgroups --chrootdirs --conmon-pidfile
		--connection --creds --decryption-key --env-merge --events-backend --gidmap --group-entry --health-log-destination
		--health-max-log-count --health-max-log-size --health-on-failure --health-startup-cmd --health-startup-interval
		--health-startup-retries --health-startup-success --health-startup-timeout --hosts-file --hostuser --image-volume
		--init-path --os --passwd-entry --personality --pidfile --pod --pod-id-file --preserve-fd --preserve-fds --rdt-class
		--requires --retry --retry-delay --root --runroot --sdnotify --seccomp-policy --secret --shm-size-systemd
		--storage-driver --subgidname --subuidname --systemd --timeout --tz --uidmap --umask --unsetenv --url --variant`
)

// flag returns the name of the flag with this spelling, or "" if the runner has none.
func (r *runner) flag(spelling string) (name string, takesValue bool) {
	if r.readsNPMConfig && isScopedNPMSetting(spelling) {
		return spelling, true
	}
	name = nameIn(r.settings, spelling)
	if name != "" {
		return name, true
	}
	return nameIn(r.switches, spelling), false
}

// isScopedNPMSetting matches --@scope:registry, and a registry's own settings such as --//host/:_authToken.
func isScopedNPMSetting(flag string) bool {
	return strings.HasPrefix(flag, "--//") || (strings.HasPrefix(flag, "--@") && strings.HasSuffix(flag, ":registry"))
}

func nameIn(flags, spelling string) string {
	for flag := range strings.FieldsSeq(flags) {
		for candidate := range strings.SplitSeq(flag, "|") {
			if candidate == spelling {
				name, _, _ := strings.Cut(flag, "|")
				return name
			}
		}
	}
	return ""
}

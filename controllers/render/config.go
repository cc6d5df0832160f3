package render

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// defaultSettings suit the applications that people run, where Apache's defaults do not. spec.config overrides them.
func defaultSettings() map[string]string {
	return map[string]string{
		"tickTime":                  "2000",
		"initLimit":                 "30", // A minute to copy a large snapshot.
		"syncLimit":                 "5",
		"jute.maxbuffer":            "10485760", // Pulsar, ClickHouse and Pinot outgrow 1 MiB.
		"maxSessionTimeout":         "120000",   // HBase asks for 90 s.
		"maxClientCnxns":            "2000",     // Many clients share an address behind NAT.
		"extendedTypesEnabled":      "true",
		"autopurge.purgeInterval":   "1",
		"autopurge.snapRetainCount": "3",
		"4lw.commands.whitelist":    "ruok, srvr, stat, mntr, conf, isro",
		"repairDamagedFiles":        "true",
	}
}

// OwnedSettings are the zoo.cfg keys that the operator sets and the CRD refuses in spec.config.
func (e Ensemble) OwnedSettings() map[string]string {
	settings := map[string]string{
		"dataDir":              DataVolume.dir(),
		"admin.serverPort":     strconv.Itoa(AdminPort),
		"ensembleIdFile":       identityDir + "/" + keyID,
		"ensembleSecretFile":   identityDir + "/" + keySecret,
		"foundEnsemble":        strconv.FormatBool(e.Identity.Founders > 0),
		"standaloneEnabled":    "false",
		"reconfigEnabled":      "true",
		"membershipInDataDir":  "true",
		"quorumListenOnAllIPs": "true", // A pod's own name may resolve late, or to its previous address.
	}
	if e.Spec.Storage.Log != nil {
		settings["dataLogDir"] = LogVolume.dir()
	}
	return merged(settings, e.memberSettings(), e.clientPortSettings(), e.authSettings())
}

// ConfigWarnings returns what a member would log about spec.config.
func (e Ensemble) ConfigWarnings() []string {
	var warnings []string
	for _, key := range slices.Sorted(maps.Keys(e.Spec.Config)) {
		if warning, _ := zoocfg.Check(key, string(e.Spec.Config[key])); warning != "" {
			warnings = append(warnings, key+": "+warning)
		}
	}
	return warnings
}

// zooCfg returns a file that the server's own reader has accepted, so that a slip in the spec crashes no pod.
// Its server lines only tell an empty member whom to ask: the membership is the ensemble's own.
func (e Ensemble) zooCfg(shape Shape) (string, zoocfg.Config, error) {
	given := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(e.Spec.Config)) {
		name := zoocfg.CanonicalKey(key)
		if zoocfg.IsSecret(name) {
			return "", zoocfg.Config{}, fmt.Errorf("%s is a secret, which no ConfigMap may hold; use spec.auth or spec.tls", key)
		}
		if _, twice := given[name]; twice {
			return "", zoocfg.Config{}, fmt.Errorf("%s is given twice, also as %s", name, key)
		}
		given[name] = string(e.Spec.Config[key])
	}
	voters := max(shape.Pods[Voters], 1) // The file stays valid in hibernation.
	settings := merged(defaultSettings(), given, e.OwnedSettings())

	var text strings.Builder
	if old := e.OldMembership(); old != nil {
		// An Apache member drops its link on meeting a transaction that is over its own limit.
		settings["jute.maxbuffer"] = strconv.Itoa(e.Identity.Origin.MaxBuffer)
		for _, server := range old.Members() {
			fmt.Fprintln(&text, server)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		text.WriteString(zoocfg.Line(key, settings[key]))
	}
	for _, s := range append(Voters.Seats(voters), Observers.Seats(shape.Pods[Observers])...) {
		fmt.Fprintln(&text, NamesOf(e.ZKEnsemble).Server(s))
	}
	cfg, _, err := zoocfg.Load(zooCfgFile, func(path string) ([]byte, error) {
		if path != zooCfgFile {
			return nil, fs.ErrNotExist
		}
		return []byte(text.String()), nil
	})
	return text.String(), cfg, err
}

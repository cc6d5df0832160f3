package zoocfg

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"github.com/zkensemble/zkensemble/peer/quorum"
)

// settings is a Config in the making, with the values that mean something only in combination.
type settings struct {
	Config
	clientHost, secureHost, adminHost string
	clientPort, securePort, adminPort int
	enforceAuth, requireSASL, fips    bool
	clientTLS, quorumTLS              versionChoice
	listed                            quorum.Builder
	setters                           map[string]setter
}

func newSettings() *settings {
	s := &settings{Config: Default(), clientHost: "0.0.0.0", secureHost: "0.0.0.0", adminHost: "0.0.0.0", adminPort: 8080}
	s.MinSessionTimeout, s.MaxSessionTimeout, s.SessionPasswords = 0, 0, "" // Their defaults depend on other keys.
	s.setters = map[string]setter{
		"dataDir":    path(&s.DataDir),
		"dataLogDir": path(&s.DataLogDir),

		"dynamicConfigFile":    path(&s.DynamicConfigFile),
		"membershipInDataDir":  boolean(&s.MembershipInDataDir),
		"reconfigEnabled":      boolean(&s.ReconfigEnabled),
		"standaloneEnabled":    boolean(&s.StandaloneEnabled),
		"peerType":             s.setPeerType,
		"quorumListenOnAllIPs": boolean(&s.QuorumListenOnAllIPs),
		"leaderServes":         yesNo(&s.LeaderServes, true),
		"electionAlg":          oneOf(new(string), "3"),
		"foundEnsemble":        boolean(&s.FoundEnsemble),
		"ensembleIdFile":       path(&s.EnsembleIDFile),
		"ensembleSecretFile":   path(&s.EnsembleSecretFile),

		"tickTime":    millis(&s.TickTime, 1),
		"initLimit":   positive(&s.InitLimit),
		"syncLimit":   positive(&s.SyncLimit),
		"peerTimeout": millis(&s.PeerTimeout, 10),

		"clientPort":           port(&s.clientPort),
		"clientPortAddress":    host(&s.clientHost),
		"minSessionTimeout":    millis(&s.MinSessionTimeout, -1),
		"maxSessionTimeout":    millis(&s.MaxSessionTimeout, -1),
		"maxClientCnxns":       limit(&s.MaxClientCnxns, 1, math.MaxInt32),
		"maxCnxns":             limit(&s.MaxCnxns, 1, math.MaxInt32),
		"jute.maxbuffer":       positive(&s.MaxBuffer),
		"readonlymode.enabled": boolean(&s.ReadOnlyMode),
		"sessionPasswords":     oneOf(&s.SessionPasswords, PasswordsKeyed, PasswordsMixed, PasswordsApache),

		"skipACL": yesNo(&s.SkipACL, false),
		"DigestAuthenticationProvider.superDigest": s.setSuperDigest,
		"enforceQuota":                           boolean(&s.EnforceQuota),
		"extendedTypesEnabled":                   boolean(&s.ExtendedTypesEnabled),
		"emulate353TTLNodes":                     boolean(&s.Emulate353TTLNodes),
		"znode.container.checkIntervalMs":        millis(&s.Containers.CheckInterval, 1),
		"znode.container.maxPerMinute":           positive(&s.Containers.MaxPerMinute),
		"znode.container.maxNeverUsedIntervalMs": limit(&s.Containers.MaxNeverUsedInterval, time.Millisecond, 1<<40),

		"forceSync":                   yesNo(&s.ForceSync, true),
		"snapCount":                   positive(&s.SnapCount),
		"snapSizeLimitInKb":           limit(&s.SnapSizeLimit, 1024, 1<<50),
		"snapshot.compression.method": oneOf(&s.SnapshotCompression, Uncompressed, Gzip, Snappy),
		"snapshot.trust.empty":        boolean(&s.SnapshotTrustEmpty),
		"autopurge.snapRetainCount":   s.setSnapRetainCount,
		"autopurge.purgeInterval":     limit(&s.PurgeInterval, time.Hour, 1<<20),
		"repairDamagedFiles":          boolean(&s.RepairDamagedFiles),

		"4lw.commands.whitelist": s.setFourLetterWords,
		"admin.enableServer":     boolean(&s.Admin.Enabled),
		"admin.serverAddress":    host(&s.adminHost),
		"admin.serverPort":       port(&s.adminPort),
		"admin.commandURL":       s.setCommandURL,
		"admin.tokenFile":        path(&s.Admin.TokenFile),
	}
	maps.Copy(s.setters, s.securityKeys())
	maps.Copy(s.setters, unsupported())
	return s
}

// CanonicalKey returns key without the "zookeeper." that it has as a JVM property.
func CanonicalKey(key string) string { return strings.TrimPrefix(strings.TrimSpace(key), "zookeeper.") }

// Check judges one key and value on their own. It returns the error or the warning, if any, that [Load] would give.
func Check(key, value string) (warning string, err error) {
	if warning, err = newSettings().set(CanonicalKey(key), strings.TrimSpace(value)); err != nil {
		err = badValue(key, value, err)
	}
	return warning, err
}

func (s *settings) set(key, value string) (warning string, err error) {
	switch set, known := s.setters[key]; {
	case known:
		err = set(value)
	case strings.HasPrefix(key, "authProvider."):
		err = checkAuthProvider(value)
	case strings.HasPrefix(key, "superUser."):
		err = s.addSuperUser(value)
	case hasNoEffect(key):
		err = errNoEffect
	case quorum.IsMembershipKey(key):
		err = s.listed.Set(key, value)
	default:
		err = s.unknown(key)
	}
	if r, ok := errors.AsType[remark](err); ok {
		return string(r), nil
	}
	if err != nil && strings.Contains(value, " #") {
		err = fmt.Errorf("%w; a comment needs a line of its own", err)
	}
	return "", err
}

// unknown suggests the nearest known key, if there is one within a plausible number of slips.
// It gives only a remark, unless the key looks like a security setting.
func (s *settings) unknown(key string) error {
	known := append(slices.Sorted(maps.Keys(s.setters)), noEffectKeys...)
	known = append(known, "server."+key[len(strings.TrimRight(key, "0123456789")):])
	nearest, least := "", min(len(key), 40)/3+1
	for _, k := range known {
		if len(key) > len(k)+least {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(key), strings.ToLower(k)); d < least {
			nearest, least = k, d
		}
	}
	hint := ""
	if nearest != "" {
		hint = "; did you mean " + nearest + "?"
	}
	if isAboutSecurity(key) || s.securityKeys()[nearest] != nil {
		return fmt.Errorf("%w%s", errUnknownSecurityKey, hint)
	}
	return remark("unknown key, ignored" + hint)
}

func (s *settings) setPeerType(value string) (err error) {
	s.PeerType, err = quorum.ParseRole(value)
	return err
}

func (s *settings) setSuperDigest(value string) error {
	if value != "" && !strings.Contains(value, ":") {
		return errors.New(`want user:hash, where hash is the base64 of the SHA-1 (or the digestAlg) of "user:password"`)
	}
	s.SuperDigest = value
	return nil
}

func (s *settings) setFourLetterWords(value string) error {
	err := list(&s.FourLetterWords)(value)
	for _, word := range s.FourLetterWords {
		if word != "*" && (len(word) != 4 || word != strings.ToLower(word)) {
			return remark(fmt.Sprintf("%q is not a four-letter word; write them in lower case, with commas between", word))
		}
	}
	return err
}

func (s *settings) setSnapRetainCount(value string) error {
	if err := limit(&s.SnapRetainCount, 1, math.MaxInt32)(value); err != nil || s.SnapRetainCount >= minSnapRetainCount {
		return err
	}
	s.SnapRetainCount = minSnapRetainCount
	return remark(fmt.Sprintf("raised to %d, the fewest snapshots that are kept", minSnapRetainCount))
}

func (s *settings) setCommandURL(value string) error {
	if !strings.HasPrefix(value, "/") || strings.ContainsAny(value, " \t{}?#") {
		return errors.New("want a URL path, such as /commands")
	}
	s.Admin.CommandURL = strings.TrimRight(value, "/")
	return nil
}

package zoocfg_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

const (
	limits   = "dataDir=/data\ninitLimit=10\nsyncLimit=5\n"
	three    = "server.1=a:2888:3888\nserver.2=b:2888:3888\nserver.3=[::1]:2888:3888\n"
	ensemble = limits + "tickTime=2000\nclientPort=2181\n" + three
)

type files map[string]string

func (f files) read(path string) ([]byte, error) {
	text, ok := f[path]
	if !ok {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	return []byte(text), nil
}

// load returns member 1's configuration and its warnings.
func (f files) load() (zoocfg.Config, string, error) {
	c, warnings, err := zoocfg.Load("/zoo.cfg", f.read)
	if err != nil {
		return c, "", err
	}
	c, more, err := c.ForMember(1)
	return c, strings.Trim(fmt.Sprint(append(warnings, more...)), "[]"), err
}

func (f files) mustLoad(t *testing.T) zoocfg.Config {
	t.Helper()
	c, warnings, err := f.load()
	if err != nil || warnings != "" {
		t.Fatalf("error %v, warnings %q", err, warnings)
	}
	return c
}

func cfg(text string) files { return files{"/zoo.cfg": text} }

var byText = cmp.Transformer("text", func(c *quorum.Config) string { return fmt.Sprint(c) })

func TestAnAlmostEmptyFileGivesTheDefaults(t *testing.T) {
	want := zoocfg.Default()
	want.Path, want.DataDir, want.DataLogDir, want.ClientAddr, want.Self.ID = "/zoo.cfg", "/data", "/data", "0.0.0.0:2181", 1
	if diff := cmp.Diff(want, cfg("dataDir=/data\nclientPort=2181").mustLoad(t), byText); diff != "" {
		t.Error(diff)
	}
}

func TestHowAFileWasSavedChangesNothing(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(ensemble)
	want := cfg(ensemble).mustLoad(t)
	for name, text := range map[string]string{
		"CRLF":               strings.ReplaceAll(ensemble, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(ensemble, "\n", "\r"),
		"byte-order mark":    "\ufeff" + ensemble,
		"UTF-16":             utf16,
		"blanks":             strings.NewReplacer("=", " = ", "\n", " \t\u00a0\n\n\u00a0 ").Replace(ensemble),
		"colons":             strings.ReplaceAll(ensemble, "=", ": "),
		"spaces":             strings.ReplaceAll(ensemble, "=", " "),
		"no final newline":   strings.TrimSpace(ensemble),
		"comments":           "# caf\xe9 C:\\\n! tickTime=1\n" + ensemble,
		"continued, escaped": strings.Replace(ensemble, "a:2888:3888", "\\u0061\\:2888\\\r\n   :3888", 1),
		"repeated":           ensemble + "tickTime=2000\n",
	} {
		if diff := cmp.Diff(want, cfg(text).mustLoad(t), byText); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestValues(t *testing.T) {
	for text, holds := range map[string]func(c zoocfg.Config) bool{
		"": func(c zoocfg.Config) bool {
			return c.MinSessionTimeout == 4*time.Second && c.MaxSessionTimeout == 40*time.Second
		},
		"maxSessionTimeout=-1":                func(c zoocfg.Config) bool { return c.MaxSessionTimeout == 40*time.Second },
		"jute.maxbuffer=0x400000":             func(c zoocfg.Config) bool { return c.MaxBuffer == 4<<20 },
		"zookeeper.jute.maxbuffer=6e+07":      func(c zoocfg.Config) bool { return c.MaxBuffer == 60_000_000 },
		"zookeeper.extendedTypesEnabled=TRUE": func(c zoocfg.Config) bool { return c.ExtendedTypesEnabled },
		"skipACL=yes\nforceSync=no":           func(c zoocfg.Config) bool { return c.SkipACL && !c.ForceSync },
		"snapSizeLimitInKb=-1":                func(c zoocfg.Config) bool { return c.SnapSizeLimit == 0 },
		"autopurge.purgeInterval=2":           func(c zoocfg.Config) bool { return c.PurgeInterval == 2*time.Hour },
		"snapshot.compression.method=GZ":      func(c zoocfg.Config) bool { return c.SnapshotCompression == zoocfg.Gzip },
		"clientPortAddress=::1":               func(c zoocfg.Config) bool { return c.ClientAddr == "[::1]:2181" },
		"admin.serverPort=9":                  func(c zoocfg.Config) bool { return c.Admin.Addr == "0.0.0.0:9" },
		"ensembleSecretFile=/s":               func(c zoocfg.Config) bool { return c.SessionPasswords == zoocfg.PasswordsKeyed },
		"enforce.auth.schemes=digest":         func(c zoocfg.Config) bool { return c.EnforceAuthSchemes == nil },
		"dataLogDir=/données/${x}":            func(c zoocfg.Config) bool { return c.DataLogDir == "/données/${x}" },
		"sslQuorum=false":                     func(c zoocfg.Config) bool { return len(c.Members.Voters()) == 3 },
		"4lw.commands.whitelist=ruok, mntr": func(c zoocfg.Config) bool {
			return c.AllowsWord("mntr") && c.AllowsWord("srvr") && !c.AllowsWord("dump")
		},
	} {
		if c := cfg(ensemble + text).mustLoad(t); !holds(c) {
			t.Errorf("%q gave %+v", text, c)
		}
	}
}

func TestErrorsSayWhereAndWhy(t *testing.T) {
	for text, want := range map[string]string{
		"dataDir=/data\r\n\r\nsyncLimit=5)":                   "/zoo.cfg:3: syncLimit=5): want a whole number",
		"tickTime=2s\nclientPort=http":                        "/zoo.cfg:2: clientPort=http",
		"tickTime=2000 # two seconds":                         "in milliseconds; a comment needs a line of its own",
		"reconfigEnabled=yes":                                 "want true or false",
		"server.1=a:2888":                                     "/zoo.cfg:1: server.1=a:2888: want host:quorumPort",
		`dataDir=C:\users`:                                    "/zoo.cfg:1: a backslash",
		"dataDir=/caf\xe9":                                    "/zoo.cfg:1: the line is not UTF-8",
		"clientPort=2181":                                     "dataDir is not set",
		"dataDir=/data\nsyncLimit=5\n" + three:                "initLimit is not set",
		limits + "clientPortAddress=a":                        "clientPort must be set",
		limits + "standaloneEnabled=false":                    "at least one server.N",
		limits + "server.1=a:1:2\nserver.2=b:1:2:observer":    "standaloneEnabled=false",
		limits + "server.2=a:1:2\nserver.3=b:1:2":             "no server.1 line",
		ensemble + "server.1=a:1:2;2182":                      "clientPort says 0.0.0.0:2181, but server.1 says 0.0.0.0:2182",
		ensemble + "minSessionTimeout=50000":                  "longer than maxSessionTimeout",
		ensemble + "dynamicConfigFile=/d":                     "/zoo.cfg:6: server.1",
		ensemble + "sessionPasswords=keyed":                   "ensembleSecretFile",
		ensemble + "enforce.auth.enabled=true":                "enforce.auth.schemes must be set",
		ensemble + "authProvider.1=com.example.Mine":          "cannot load a Java class",
		"DigestAuthenticationProvider.digestAlg=MD2":          "want one of [SHA-1 SHA-224",
		"audit.impl.class=com.example.Mine":                   "Java classes",
		ensemble + "localSessionsEnabled=true":                "local sessions",
		"DigestAuthenticationProvider.superDigest=secretword": "superDigest=…: want user:hash",
	} {
		if _, _, err := cfg(text).load(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		ensemble + "maxClientCnxn=10":                           "/zoo.cfg:9: maxClientCnxn: unknown key, ignored; did you mean maxClientCnxns?",
		ensemble + "datalogdir=/x":                              "did you mean dataLogDir?",
		ensemble + "server4=d:2888:3888":                        "did you mean server.4?",
		ensemble + "4lw.commands.whitelist=ruok mntr":           "with commas between",
		ensemble + "preAllocSize=1024":                          "has no effect",
		ensemble + "tickTime=100":                               "/zoo.cfg:4: tickTime: overridden by line 9",
		ensemble + "autopurge.snapRetainCount=1":                "raised to 3",
		ensemble + "peerType=observer":                          "peerType=observer is ignored",
		ensemble + "server.1=0.0.0.0:1:2\nreconfigEnabled=true": "quorumListenOnAllIPs",
		limits + three:                                          "add clientPort=2181",
	} {
		if _, got, err := cfg(text).load(); err != nil || !strings.Contains(got, want) {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestOnlyApachesExactWordTurnsASafeguardOff(t *testing.T) {
	c, warnings, err := cfg(ensemble + "skipACL=true\nforceSync=false").load()
	if err != nil || c.SkipACL || !c.ForceSync || strings.Count(warnings, "as Apache does") != 2 {
		t.Errorf("skipACL %v, forceSync %v, %q, %v", c.SkipACL, c.ForceSync, warnings, err)
	}
}

func TestOneServerLineIsStandaloneUnlessThatIsDisabled(t *testing.T) {
	if c := cfg("dataDir=/data\nserver.1=a:1:2;b:3").mustLoad(t); c.Members != nil || c.ClientAddr != "b:3" {
		t.Errorf("got %+v", c)
	}
	if c := cfg(limits + "server.1=a:1:2;3\nstandaloneEnabled=false").mustLoad(t); c.Members == nil {
		t.Error("it runs standalone")
	}
}

func TestReadID(t *testing.T) {
	for _, text := range []string{"7", "7\n", "\ufeff 7 \r\n\r\n", "007"} {
		if id, err := zoocfg.ReadID("/data", files{"/data/myid": text}.read); id != 7 || err != nil {
			t.Errorf("%q: got %d, %v", text, id, err)
		}
	}
	if _, err := zoocfg.ReadID("/data", files{"/data/myid": "zk-1"}.read); !strings.Contains(fmt.Sprint(err), `/data/myid: server id "zk-1"`) {
		t.Errorf("got %v", err)
	}
	if _, err := zoocfg.ReadID("/data", files{}.read); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func (f files) record(t *testing.T, text string) *quorum.Config {
	t.Helper()
	members, err := quorum.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	written, err := f.mustLoad(t).Record([]byte(f["/zoo.cfg"]), members)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range written {
		f.mustLoad(t) // A crash between two files must leave something that starts.
		f[file.Path] = string(file.Content)
	}
	return members
}

func TestANewMembershipIsRecordedAsApacheDoes(t *testing.T) {
	f := cfg("# Ours.\n" + ensemble + "dataLogDir=/log\\")
	f.record(t, three+"version=100000000")
	members := f.record(t, "server.1=a:1:2;2182\nserver.4=d:1:2\nversion=10000000a")

	want := "# Ours.\n" + limits + "tickTime=2000\ndataLogDir=/log\\\n\ndynamicConfigFile=/zoo.cfg.dynamic.10000000a\n"
	if diff := cmp.Diff(want, f["/zoo.cfg"]); diff != "" {
		t.Error(diff)
	}
	if c := f.mustLoad(t); c.Members.String() != members.String() || c.ClientAddr != "0.0.0.0:2182" || c.DataLogDir != "/log" {
		t.Errorf("got %+v", c)
	}
}

func TestAMembershipInDataDirOverridesTheServerLines(t *testing.T) {
	const text = ensemble + "membershipInDataDir=true"
	f := cfg(text)
	members := f.record(t, "server.2=b:1:2\nversion=5")
	if c := f.mustLoad(t); c.Members.String() != members.String() || c.Self.Host != "a" || f["/zoo.cfg"] != text || len(f) != 2 {
		t.Errorf("got %+v from %q", c, f)
	}
}

func TestCheck(t *testing.T) {
	if warning, err := zoocfg.Check("zookeeper.snapCount", " 10"); warning != "" || err != nil {
		t.Errorf("got %q, %v", warning, err)
	}
	if warning, _ := zoocfg.Check("snapCont", "10"); !strings.Contains(warning, "snapCount") {
		t.Errorf("got %q", warning)
	}
	if _, err := zoocfg.Check("snapCount", "many"); !strings.Contains(fmt.Sprint(err), "snapCount=many") {
		t.Errorf("got %v", err)
	}
}

func TestLineKeepsAValueOnItsOwnLine(t *testing.T) {
	const dir = "/é\\u\nskipACL=yes\\"
	if c := cfg(zoocfg.Line("dataLogDir", dir) + ensemble).mustLoad(t); c.DataLogDir != dir || c.SkipACL {
		t.Errorf("got %+v", c)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(ensemble + "a\\\n b=\\u00e9")
	f.Fuzz(func(t *testing.T, text string) {
		if c, _, err := cfg(text).load(); err == nil && (c.DataDir == "" || c.TickTime <= 0 || c.MinSessionTimeout > c.MaxSessionTimeout) {
			t.Errorf("accepted %+v", c)
		}
	})
}

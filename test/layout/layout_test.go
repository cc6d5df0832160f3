// Package layout_test holds the source to the picture in docs/architecture.md.
package layout_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/zkensemble/zkensemble/"

// serverLayers lists the server's packages from the bottom up. Each may import only from rows above its own.
var serverLayers = [][]string{
	{"quorum", "internal/arena", "internal/vfs", "internal/netio", "internal/histogram"},
	{"zoocfg", "pki", "internal/wire"},
	{"adminapi", "internal/acl", "internal/watch", "internal/session", "internal/election", "internal/journal", "internal/store", "internal/sasl"},
	{"internal/tree", "internal/zab", "internal/auth", "internal/audit", "internal/client"},
	{"internal/prepare"},
	{"internal/state"},
	{"internal/replica", "datadir", "migrate", "internal/admin"},
	{"backup", "internal/engine", "internal/sim"},
	{"internal/transport", "internal/clientconn", "internal/metrics"},
	{"", "browse", "inspect"},
	{"peertest", "pki/pkitest"},
}

// pure packages get their clock, sockets, files and randomness as arguments, and start no goroutine.
var pure = []string{
	"controllers/plan", "controllers/render", "peer/quorum", "peer/zoocfg", "peer/internal/acl", "peer/internal/arena",
	"peer/internal/election", "peer/internal/histogram", "peer/internal/journal", "peer/internal/prepare", "peer/internal/replica",
	"peer/internal/session", "peer/internal/state", "peer/internal/store", "peer/internal/tree", "peer/internal/watch",
	"peer/internal/audit", "peer/internal/sasl", "peer/internal/wire", "peer/internal/zab",
}

var (
	impureImports = []string{"os", "syscall", "context", "net/http", "math/rand", "math/rand/v2", "crypto/rand", "k8s.io/client-go", "sigs.k8s.io/controller-runtime"}
	impureCalls   = []string{"time.Now", "time.Since", "time.Until", "time.Sleep", "time.After", "time.New", "time.Tick", "net.Dial", "net.Listen", "net.Lookup", "net.Resolve"}
)

type source struct {
	name, dir string
	syntax    *ast.File
	imports   []string
}

func shippedSources(t *testing.T) (sources []source) {
	t.Helper()
	for _, top := range []string{"api", "cmd", "controllers", "peer"} {
		err := filepath.WalkDir("../../"+top, func(file string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
				return err
			}
			s := source{name: strings.TrimPrefix(filepath.ToSlash(file), "../../")}
			s.dir = path.Dir(s.name)
			if s.syntax, err = parser.ParseFile(token.NewFileSet(), file, nil, parser.SkipObjectResolution); err != nil {
				return err
			}
			for _, spec := range s.syntax.Imports {
				imported, _ := strconv.Unquote(spec.Path.Value)
				s.imports = append(s.imports, strings.TrimPrefix(imported, module))
			}
			sources = append(sources, s)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return sources
}

func within(pkg, root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") }

func layerOf(pkg string) int {
	return slices.IndexFunc(serverLayers, func(row []string) bool {
		return slices.ContainsFunc(row, func(name string) bool { return path.Join("peer", name) == pkg })
	})
}

func TestTheServerIsLayeredAndKnowsNothingOfKubernetes(t *testing.T) {
	for _, s := range shippedSources(t) {
		if !within(s.dir, "peer") {
			continue
		}
		if layerOf(s.dir) < 0 {
			t.Errorf("%s has no place among the layers", s.dir)
		}
		for _, imported := range s.imports {
			upward := within(imported, "peer") && layerOf(imported) >= layerOf(s.dir)
			if upward || strings.Contains(imported, "k8s.io/") || within(imported, "api") || within(imported, "controllers") {
				t.Errorf("%s imports %s", s.name, imported)
			}
		}
	}
}

func TestPurePackagesHaveNoClockSocketFileOrGoroutine(t *testing.T) {
	unseen := slices.Clone(pure)
	for _, s := range shippedSources(t) {
		if !slices.Contains(pure, s.dir) {
			continue
		}
		unseen = slices.DeleteFunc(unseen, func(dir string) bool { return dir == s.dir })
		for _, imported := range s.imports {
			if slices.ContainsFunc(impureImports, func(root string) bool { return within(imported, root) }) {
				t.Errorf("%s imports %s", s.name, imported)
			}
		}
		for node := range ast.Preorder(s.syntax) {
			if what := impurity(node); what != "" {
				t.Errorf("%s uses %s", s.name, what)
			}
		}
	}
	if len(unseen) > 0 {
		t.Errorf("found no source for %v", unseen)
	}
}

func impurity(node ast.Node) string {
	switch node := node.(type) {
	case *ast.GoStmt:
		return "a goroutine"
	case *ast.SelectorExpr:
		if pkg, ok := node.X.(*ast.Ident); ok {
			name := pkg.Name + "." + node.Sel.Name
			if slices.ContainsFunc(impureCalls, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
				return name
			}
		}
	}
	return ""
}

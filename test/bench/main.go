// Bench measures zkpeer beside Apache ZooKeeper, or measures an ensemble of your own.
//
//	go run ./test/bench -list
//	go run ./test/bench -rows writes -servers zkpeer
//	go run ./test/bench -connect zk1:2181,zk2:2181,zk3:2181
//
// It starts one server's members at a time, on loopback, and gives each server the same load.
// Apache is warmed up first, and each row takes the better of its default and its tuned settings.
// A wrong reply fails a row, and the exit status is then 1. A missed target is only reported.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/zkensemble/zkensemble/test/bench/report"
)

type options struct {
	rows, servers, connect string
	duration, warmup, soak time.Duration
	trials, depth          int
	scale                  float64
	zkpeer, dir            string
	env                    []string
	keep, list             bool
	markdown, svg          string
}

func parseFlags() (*options, error) {
	var o options
	flag.StringVar(&o.rows, "rows", "main,failover,tls", "rows and suites to run, with commas between them and * as a wildcard")
	flag.BoolVar(&o.list, "list", false, "list the suites and their rows")
	flag.StringVar(&o.servers, "servers", "zkpeer,apache,apache-tuned", "servers to start")
	flag.StringVar(&o.connect, "connect", "", "start no server, and load the ensemble at `host:port,...[/path]`, under a new node that is deleted afterwards")
	flag.DurationVar(&o.duration, "duration", 3*time.Second, "how long to measure a timed row, after a third as long that is not measured")
	flag.DurationVar(&o.warmup, "warmup", 20*time.Second, "how long to load a new Apache ensemble before its first row")
	flag.DurationVar(&o.soak, "soak", 10*time.Minute, "how long the soak lasts")
	flag.IntVar(&o.trials, "trials", 3, "how many starts or failovers to take the median of")
	flag.IntVar(&o.depth, "depth", 200, "unanswered requests on each pipelined connection")
	flag.Float64Var(&o.scale, "scale", 1, "multiplies the numbers of znodes, watchers and sessions")
	flag.StringVar(&o.zkpeer, "zkpeer", "", "a zkpeer `program` to run, instead of building one")
	flag.Func("env", "a `NAME=value` for zkpeer's environment; may be repeated", func(variable string) error {
		if !strings.Contains(variable, "=") {
			return errors.New("want NAME=value")
		}
		o.env = append(o.env, variable)
		return nil
	})
	flag.StringVar(&o.dir, "dir", "bin", "where to put the members' files; it should be on a real disk")
	flag.BoolVar(&o.keep, "keep", false, "keep the members' files and output")
	flag.StringVar(&o.markdown, "markdown", "", "write a Markdown table to this `file`")
	flag.StringVar(&o.svg, "svg", "", "write a chart to this `file`")
	flag.Parse()
	switch {
	case flag.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q; choose rows with -rows", flag.Arg(0))
	case o.duration <= 0 || o.soak <= 0 || o.trials <= 0 || o.depth <= 0 || o.scale <= 0:
		return nil, errors.New("-duration, -soak, -trials, -depth and -scale must be above zero")
	}
	return &o, nil
}

// scaled applies -scale to a size.
func (o *options) scaled(n int) int { return max(1, int(float64(n)*o.scale)) }

func main() {
	log.SetFlags(log.Ltime)
	// Idle threads of the client would spin on cores that the members need.
	runtime.GOMAXPROCS(max(1, runtime.GOMAXPROCS(0)/2))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // The first signal cleans up, and a second one does not wait for that.
	if err := run(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	o, err := parseFlags()
	if err != nil {
		return err
	}
	if o.list {
		return list(suites(o))
	}
	scenarios, err := choose(suites(o), o.rows)
	if err != nil {
		return err
	}
	if o.connect != "" {
		if scenarios = slices.DeleteFunc(scenarios, func(s scenario) bool { return s.ownMembers }); len(scenarios) == 0 {
			return errors.New("those rows need members that the benchmark has started, so they cannot run with -connect")
		}
	}
	servers, err := prepareServers(o)
	if err != nil {
		return err
	}
	lines, err := measureAll(ctx, o, servers, scenarios)
	return errors.Join(err, publish(o, lines))
}

func list(suites []suite) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SUITE\tROW\tWORKLOAD")
	for _, suite := range suites {
		for _, s := range suite.scenarios {
			for _, row := range s.rows {
				fmt.Fprintf(table, "%s\t%s\t%s\n", suite.name, row.Name, row.Title)
			}
		}
	}
	return table.Flush()
}

func publish(o *options, lines []report.Line) error {
	fmt.Print(report.Text(lines))
	if o.markdown != "" {
		if err := os.WriteFile(o.markdown, []byte(report.Markdown(lines)), 0o644); err != nil {
			return err
		}
	}
	if o.svg == "" {
		return nil
	}
	svg, err := report.SVG(lines)
	if err != nil {
		return err
	}
	return os.WriteFile(o.svg, []byte(svg), 0o644)
}

package main

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/backup"
	"github.com/zkensemble/zkensemble/peer/datadir"
	"github.com/zkensemble/zkensemble/peer/pki"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

const s3Help = "S3 takes its settings from AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN, AWS_REGION, AWS_ENDPOINT_URL and SSL_CERT_FILE."

// withReport gives a command --report, and a run that returns its result and a line about it.
func withReport[T adminapi.Saved | adminapi.Restored | adminapi.Checked](cmd *cobra.Command, run func(args []string) (T, []string, error)) *cobra.Command {
	file := cmd.Flags().String("report", "", "write the result to this `file` too, as JSON")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		result, lines, err := run(args)
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), strings.Join(lines, "\nwarning: "))
		if *file == "" {
			return nil
		}
		encoded, err := json.Marshal(result)
		if err != nil {
			return err
		}
		return os.WriteFile(*file, encoded, 0o644)
	}
	return cmd
}

// countBytes shows a terminal how much has been moved, until it is closed.
func countBytes(verb string) io.WriteCloser {
	return progressbar.NewOptions64(-1, progressbar.OptionSetDescription(verb), progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionShowBytes(true), progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(), progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))))
}

func newSaveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "save DIRECTORY|s3://BUCKET/PREFIX",
		Short: "Back up a running ensemble",
		Long:  "Store a snapshot that holds every write acknowledged so far, from a follower if there is one, and read it back.\n" + s3Help,
		Args:  cobra.ExactArgs(1),
	}
	var o backup.Options
	urls := cmd.Flags().StringSlice("from", []string{"http://localhost:8080"}, "the members' admin `URLs`")
	tokenFile := cmd.Flags().String("token-file", "", "a `file` with the members' admin token, needed from another host")
	tlsDir := cmd.Flags().String("tls-dir", "", "a `directory` with tls.crt, tls.key and ca.crt, for HTTPS")
	cmd.Flags().StringVar(&o.Series, "series", "zookeeper", "how the file's `name` begins")
	cmd.Flags().IntVar(&o.Keep, "keep", 0, "delete all but this many backups of --series, which must be given (default none are deleted)")
	return withReport(cmd, func(args []string) (saved adminapi.Saved, _ []string, err error) {
		if o.Keep != 0 && !cmd.Flags().Changed("series") {
			return saved, nil, errors.New("--keep needs a --series that is this ensemble's alone, or it could delete another's backups")
		}
		member, err := adminClient(*tokenFile, *tlsDir)
		if err != nil {
			return saved, nil, err
		}
		for _, url := range *urls {
			member.URL = strings.TrimRight(url, "/")
			o.Members = append(o.Members, member)
		}
		place, err := backup.Open(args[0])
		if err != nil {
			return saved, nil, err
		}
		bar := countBytes("saving")
		defer bar.Close()
		o.Now, o.Progress = time.Now(), bar
		saved, err = backup.Save(cmd.Context(), place, o)
		line := fmt.Sprintf("saved %s: zxid %v, %d bytes, SHA-256 %s", saved.File, saved.Zxid, saved.Size, saved.SHA256)
		return saved, append([]string{line}, saved.Warnings...), err
	})
}

func adminClient(tokenFile, tlsDir string) (c adminapi.Client, err error) {
	if tokenFile != "" {
		token, err := os.ReadFile(tokenFile)
		if err != nil {
			return c, err
		}
		c.Token = strings.TrimSpace(string(token))
	}
	if tlsDir == "" {
		return c, nil
	}
	own, err := tls.LoadX509KeyPair(filepath.Join(tlsDir, "tls.crt"), filepath.Join(tlsDir, "tls.key"))
	if err != nil {
		return c, err
	}
	text, err := os.ReadFile(filepath.Join(tlsDir, "ca.crt"))
	if err != nil {
		return c, err
	}
	authorities, err := pki.ParseCertificates(text)
	c.HTTP = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{Certificates: []tls.Certificate{own}, RootCAs: pki.Pool(authorities...)}}}
	return c, err
}

func newRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore SOURCE DATA_DIR",
		Short: "Give a new member the data of a backup or of a data directory",
		Long: "Verify a backup (a path or s3://BUCKET/KEY) or a server's dataDir, and write it, without its sessions, to an empty dataDir.\n" +
			"Run it for each voter of the new ensemble. The source is not changed, and nothing is overwritten.\n" + s3Help,
		Args: cobra.ExactArgs(2),
	}
	var source backup.Source
	var limits datadir.Limits
	logDir := cmd.Flags().String("log-dir", "", "the new member's dataLogDir")
	cmd.Flags().StringVar(&source.LogDir, "source-log-dir", "", "the dataLogDir that goes with a SOURCE that is a dataDir")
	cmd.Flags().StringVar(&source.SHA256, "sha256", "", "the checksum that the backup must have")
	cmd.Flags().IntVar(&limits.MaxBuffer, "max-buffer", 0, "refuse a node with more `bytes` than this, the new jute.maxbuffer")
	cmd.Flags().BoolVar(&limits.SkipACL, "skip-acl", false, "the new ensemble enforces no ACL, so give no warning of any")
	alone := cmd.Flags().String("alone", "", "record this server `line` as the only voter, for membershipInDataDir")
	adopt := cmd.Flags().Bool("adopt", false, "keep the sessions and epochs, to take the place of the stopped member whose dataDir SOURCE is")
	cmd.MarkFlagsMutuallyExclusive("alone", "adopt")
	return withReport(cmd, func(args []string) (done adminapi.Restored, _ []string, err error) {
		var voter *quorum.Member
		if *alone != "" {
			members, err := quorum.Parse(*alone)
			if err != nil {
				return done, nil, fmt.Errorf("--alone: %w", err)
			}
			voter = &members.Members()[0]
		}
		if *adopt && !datadir.IsDataDir(args[0]) {
			return done, nil, fmt.Errorf("%s is not a server's dataDir: it has no version-2 that can be read", args[0])
		}
		bar := countBytes("reading")
		defer bar.Close()
		source.Location, source.Progress = args[0], bar
		contents, err := source.Load(cmd.Context())
		if err != nil {
			return done, nil, err
		}
		if to := (datadir.Dirs{Data: args[1], Log: *logDir}); *adopt {
			done, err = contents.Adopt(to, limits)
		} else {
			done, err = contents.Restore(to, limits, voter, time.Now())
		}
		return done, append([]string{fmt.Sprintf("wrote %d nodes, as of zxid %v, to %s", done.Nodes, done.Zxid, args[1])}, done.Warnings...), err
	})
}

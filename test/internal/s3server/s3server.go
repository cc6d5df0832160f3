// Package s3server runs a real S3 server, SeaweedFS, for a test. `make bin/weed` installs it.
package s3server

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
)

// The server's one user and one bucket.
const (
	AccessKey = "test-access"
	SecretKey = "test-secret"
	Bucket    = "backups"
)

// Start runs the program weed on one of this machine's addresses until the test ends, and returns its URL.
func Start(t *testing.T, weed, ip string) string {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	users := filepath.Join(dir, "users.json")
	must(os.WriteFile(users, fmt.Appendf(nil, `{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, AccessKey, SecretKey), 0o600))
	ports, err := cluster.ReservePorts()
	must(err)
	t.Cleanup(func() { ports.Close() })
	port := strconv.Itoa(ports.Next())
	cmd := exec.Command(weed, "server", "-ip="+ip, "-dir="+dir, "-master.peers=none", "-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=30",
		"-s3", "-s3.config="+users, "-s3.port="+port, "-s3.port.iceberg=0", "-s3.localSocket="+dir+"/s3", "-filer.localSocket="+dir+"/filer")
	for _, name := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		cmd.Args = append(cmd.Args, fmt.Sprintf("-%s=%d", name, ports.Next()))
	}
	var log bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{"HOME=" + dir, "AWS_EC2_METADATA_DISABLED=true"}, &log, &log
	process, err := cluster.StartProcess(cmd)
	must(err)
	t.Cleanup(process.Kill)

	endpoint := net.JoinHostPort(ip, port)
	client, err := minio.New(endpoint, &minio.Options{Creds: credentials.NewStaticV4(AccessKey, SecretKey, ""), Region: "us-east-1", MaxRetries: 1})
	must(err)
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(200 * time.Millisecond) {
		if err := client.MakeBucket(t.Context(), Bucket, minio.MakeBucketOptions{}); err == nil {
			return "http://" + endpoint
		} else if process.Exited() || time.Now().After(deadline) {
			process.Kill()
			t.Fatalf("the S3 server did not start: %v\n%s", err, &log)
		}
	}
}

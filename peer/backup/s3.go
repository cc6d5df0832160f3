package backup

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	s3Scheme = "s3://"
	// partSize is how much of an upload is in memory. S3 allows 10,000 parts.
	partSize = 16 << 20
)

type bucket struct {
	client       *minio.Client
	name, prefix string
}

// openBucket takes its settings from the variables that Amazon's tools read.
func openBucket(location string) (Place, error) {
	name, prefix, _ := strings.Cut(location, "/")
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("AWS_ENDPOINT_URL must be http://HOST[:PORT] or https://HOST[:PORT]")
	}
	identity, err := awsIdentity()
	if err != nil {
		return nil, err
	}
	trustPublicAuthorities()
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: identity, Secure: endpoint.Scheme == "https", Region: os.Getenv("AWS_REGION"), MaxRetries: 4,
	})
	if prefix = strings.Trim(path.Clean("/"+prefix), "/"); prefix != "" {
		prefix += "/"
	}
	return bucket{client, name, prefix}, err
}

// awsIdentity is one that was given to this process, never the machine's.
func awsIdentity() (*credentials.Credentials, error) {
	// A Secret made from a file often ends in a newline.
	get := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	switch id, key := get("AWS_ACCESS_KEY_ID"), get("AWS_SECRET_ACCESS_KEY"); {
	case id != "" && key != "":
		return credentials.NewStaticV4(id, key, get("AWS_SESSION_TOKEN")), nil
	case get("AWS_WEB_IDENTITY_TOKEN_FILE") != "" || get("AWS_CONTAINER_CREDENTIALS_FULL_URI") != "":
		return credentials.NewIAM(""), nil
	default:
		return nil, errors.New("no credentials for S3: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or run with a workload identity")
	}
}

// trustPublicAuthorities is for an image that has no CAs. To import package fallback would have every member parse them at its start.
var trustPublicAuthorities = sync.OnceFunc(func() {
	pool := x509.NewCertPool()
	for root := range bundle.Roots() {
		if cert, err := x509.ParseCertificate(root.Certificate); err == nil {
			pool.AddCertWithConstraint(cert, root.Constraint)
		}
	}
	x509.SetFallbackRoots(pool)
})

func (b bucket) Put(ctx context.Context, name string, r io.Reader) error {
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, r, -1, minio.PutObjectOptions{PartSize: partSize, ContentType: "application/gzip"})
	return b.explain("write", name, err)
}

func (b bucket) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = fs.ErrNotExist
	}
	return body, b.explain("read", name, err)
}

func (b bucket) List(ctx context.Context) (names []string, err error) {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix}) {
		if object.Err != nil {
			return nil, b.explain("list", "", object.Err)
		}
		names = append(names, strings.TrimPrefix(object.Key, b.prefix))
	}
	return names, ctx.Err()
}

func (b bucket) Delete(ctx context.Context, name string) error {
	return b.explain("delete", name, b.client.RemoveObject(ctx, b.name, b.prefix+name, minio.RemoveObjectOptions{}))
}

func (b bucket) explain(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s%s/%s%s: %w", verb, s3Scheme, b.name, b.prefix, name, err)
}

package main

import (
	"crypto/md5"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"
)

const securePort = "2281"

// readTLS trusts every certificate in the input, and shows the first if its key is there too.
func readTLS(host string) (*tls.Config, error) {
	input, err := io.ReadAll(os.Stdin)
	config := &tls.Config{ServerName: host, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(input)
	if own, err := tls.X509KeyPair(input, input); err == nil {
		// This shows it even to a server that asks for another CA's, so that it is the server that refuses.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &own, nil }
	}
	return config, err
}

func callAdmin(method, url string) error {
	config, err := readTLS("") // The client takes the name from the URL.
	if err != nil {
		return err
	}
	req, err := http.NewRequest(method, url, strings.NewReader("{}"))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := (&http.Client{Timeout: timeout, Transport: &http.Transport{TLSClientConfig: config}}).Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	fmt.Print(resp.StatusCode, " ")
	_, err = io.Copy(os.Stdout, resp.Body)
	return err
}

func getOverTLS(host, path string) error {
	config, err := readTLS(host)
	if err != nil {
		return err
	}
	return get(net.JoinHostPort(host, securePort), func(network, address string, timeout time.Duration) (net.Conn, error) {
		return tls.DialWithDialer(&net.Dialer{Timeout: timeout}, network, address, config)
	}, path)
}

// logIn speaks DIGEST-MD5 (RFC 2831) itself, because the client library does not.
func logIn(host, user, password string) error {
	config, err := readTLS(host)
	if err != nil {
		return err
	}
	c, err := tls.DialWithDialer(&net.Dialer{Timeout: timeout}, "tcp", net.JoinHostPort(host, securePort), config)
	if err != nil {
		return err
	}
	defer c.Close()
	// The fields are the version, last zxid, timeout, session and password.
	if _, err := exchange(c, sized(append(numbers(0, 0, 0, 4000, 0, 0), sized(make([]byte, 16))...))); err != nil {
		return err
	}
	const opSASL = 102
	reply, err := exchange(c, sized(numbers(1, opSASL, 0)))
	if err != nil {
		return err
	}
	nonce := regexp.MustCompile(`nonce="([^"]*)"`).FindSubmatch(reply)
	if nonce == nil {
		return fmt.Errorf("no challenge in %q", reply)
	}
	const realm, uri = "zk-sasl-md5", "zookeeper/zk-sasl-md5"
	hash := func(format string, args ...any) [md5.Size]byte { return md5.Sum(fmt.Appendf(nil, format, args...)) }
	key := hash("%s:%s:probe", hash("%s:%s:%s", user, realm, password), nonce[1])
	proof := hash("%x:%s:00000001:probe:auth:%x", key, nonce[1], hash("AUTHENTICATE:%s", uri))
	response := fmt.Appendf(nil, `username=%q,realm=%q,nonce=%q,nc=00000001,cnonce="probe",digest-uri=%q,response=%x,qop=auth`, user, realm, nonce[1], uri, proof)
	if reply, err = exchange(c, sized(append(numbers(2, opSASL), sized(response)...))); err != nil {
		return err
	}
	fmt.Println(int32(binary.BigEndian.Uint32(reply[12:]))) // After the xid and the zxid.
	return nil
}

func numbers(values ...uint32) (encoded []byte) {
	for _, v := range values {
		encoded = binary.BigEndian.AppendUint32(encoded, v)
	}
	return encoded
}

func sized(content []byte) []byte { return append(numbers(uint32(len(content))), content...) }

func exchange(c net.Conn, request []byte) ([]byte, error) {
	if _, err := c.Write(request); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(c, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	reply := make([]byte, size)
	_, err := io.ReadFull(c, reply)
	return reply, err
}

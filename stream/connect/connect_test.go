package connect_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/ogive-project/ogive/stream/connect"
)

func ExampleOptions_WithEnv() {
	variables := map[string]string{"NATS_URL": "nats://app:secret@nats.example:4222"}
	options := connect.Options{}.WithEnv(func(name string) string { return variables[name] })
	fmt.Println(options.Address())
	// Output: nats://nats.example:4222
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serve(t *testing.T, options *server.Options) string {
	options.Host, options.Port, options.NoSigs = "127.0.0.1", server.RANDOM_PORT, true
	s := must(server.NewServer(options))
	s.Start()
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	return s.ClientURL()
}

func file(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	must(0, os.WriteFile(path, content, 0o600))
	return path
}

// mutualTLS makes one certificate that is the server's, the client's and their authority.
func mutualTLS(t *testing.T) (*tls.Config, map[string]string) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true,
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	pool := x509.NewCertPool()
	pool.AddCert(must(x509.ParseCertificate(der)))
	certificate := file(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	keyFile := file(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}))
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: pool},
		map[string]string{"NATS_CERT": certificate, "NATS_KEY": keyFile, "NATS_CA": certificate}
}

func TestEachWayOfSigningIn(t *testing.T) {
	operator, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	seed, userJWT := must(user.Seed()), must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account))
	trusting := func() *server.Options {
		accounts := new(server.MemAccResolver)
		must(0, accounts.Store(must(account.PublicKey()), must(jwt.NewAccountClaims(must(account.PublicKey())).Encode(operator))))
		return &server.Options{TrustedKeys: []string{must(operator.PublicKey())}, AccountResolver: accounts}
	}
	tlsConfig, tlsVariables := mutualTLS(t)

	for name, c := range map[string]struct {
		server    *server.Options
		variables map[string]string
	}{
		"token":         {&server.Options{Authorization: "secret"}, map[string]string{"NATS_TOKEN": "secret"}},
		"token as user": {&server.Options{Authorization: "secret"}, map[string]string{"NATS_USER": "secret"}},
		"password":      {&server.Options{Username: "app", Password: "secret"}, map[string]string{"NATS_USER": "app", "NATS_PASSWORD": "secret"}},
		"nkey":          {&server.Options{Nkeys: []*server.NkeyUser{{Nkey: must(user.PublicKey())}}}, map[string]string{"NATS_NKEY": file(t, seed)}},
		"creds":         {trusting(), map[string]string{"NATS_CREDS": file(t, must(jwt.FormatUserConfig(userJWT, seed)))}},
		"jwt":           {trusting(), map[string]string{"NATS_JWT": userJWT, "NATS_SEED": string(seed)}},
		"tls":           {&server.Options{TLSConfig: tlsConfig, TLSVerify: true, TLSTimeout: 60}, tlsVariables},
	} {
		bare := connect.Options{Server: serve(t, c.server)}
		if nc, err := bare.Dial(); err == nil {
			nc.Close()
			t.Errorf("%s: a client with no credentials was let in", name)
		}
		if nc, err := bare.WithEnv(func(variable string) string { return c.variables[variable] }).Dial(); err != nil {
			t.Errorf("%s: %v", name, err)
		} else {
			nc.Close()
		}
	}
}

func TestNoErrorHoldsASecret(t *testing.T) {
	address := strings.TrimPrefix(serve(t, &server.Options{Authorization: "right"}), "nats://")
	for _, options := range []connect.Options{
		{Server: "nats://app:secret@" + address},
		{Server: "secret@" + address},
		{Server: "nats://app:secret%zz@" + address},
		{Server: "nats://app:secret/x@" + address},
		{Server: address, Token: "secret"},
		{Server: address, Password: "secret"},
		{Server: address, NKey: "SUAsecret"},
	} {
		if _, err := options.Dial(); err == nil || strings.Contains(err.Error()+options.LogValue().String(), "secret") {
			t.Errorf("got the error %v, at %v", err, options.LogValue())
		}
	}
}

func TestLoopback(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:1": true, "[::1]:1": true, "localhost:1": true,
		":1": false, "0.0.0.0:1": false, "localhost.example:1": false, "127.0.0.1.example:1": false,
	} {
		if connect.Loopback(address) != want {
			t.Errorf("Loopback(%q) is not %v", address, want)
		}
	}
}

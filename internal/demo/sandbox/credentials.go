package sandbox

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"os"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Files in a cluster's directory.
const (
	servingCertFile = "serving.crt"
	servingKeyFile  = "serving.key"
	signingKeyFile  = "service-accounts.key"
	tokensFile      = "tokens.csv"
	adminFile       = "admin.kubeconfig"
)

// writeCredentials gives the cluster its own CA and admin token, so that one cluster's credentials do not work in
// another.
func (c *Cluster) writeCredentials() error {
	chain, servingKey, err := cert.GenerateSelfSignedCertKey("localhost",
		[]net.IP{net.IPv4(127, 0, 0, 1)}, []string{"kubernetes.default.svc"})
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	token := rand.Text()
	c.Config = &rest.Config{
		Host: "https://" + c.Address(), BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: chain}, QPS: -1,
	}
	admin, err := Kubeconfig(c.Name, c.Config)
	if err != nil {
		return err
	}
	for name, data := range map[string][]byte{
		servingCertFile: chain,
		servingKeyFile:  servingKey,
		signingKeyFile:  signingKey,
		tokensFile:      []byte(token + ",admin,admin,system:masters\n"),
		adminFile:       admin,
	} {
		if err := os.WriteFile(c.path(name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// ServingCertificate returns the API server's certificate, for a proxy that stands in front of it.
func (c *Cluster) ServingCertificate() (tls.Certificate, error) {
	return tls.LoadX509KeyPair(c.path(servingCertFile), c.path(servingKeyFile))
}

// ServiceAccountConfig returns a config that acts as an existing ServiceAccount.
func (c *Cluster) ServiceAccountConfig(ctx context.Context, namespace, name string) (*rest.Config, error) {
	const year = 365 * 24 * 60 * 60
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(year))}}
	if err := c.SubResource("token").Create(ctx, account, request); err != nil {
		return nil, fmt.Errorf("getting a token for ServiceAccount %s/%s in %s: %w", namespace, name, c.Name, err)
	}
	config := rest.CopyConfig(c.Config)
	config.BearerToken = request.Status.Token
	return config, nil
}

// Kubeconfig renders a config's address, CA and token as a kubeconfig with one context.
func Kubeconfig(name string, config *rest.Config) ([]byte, error) {
	file := clientcmdapi.NewConfig()
	addContext(file, name, config)
	return clientcmd.Write(*file)
}

func (s *Sandbox) writeKubeconfig() error {
	file := clientcmdapi.NewConfig()
	for _, c := range s.Clusters {
		addContext(file, c.Name, c.Config)
	}
	return clientcmd.WriteToFile(*file, s.Kubeconfig)
}

func addContext(file *clientcmdapi.Config, name string, config *rest.Config) {
	file.Clusters[name] = &clientcmdapi.Cluster{Server: config.Host, CertificateAuthorityData: config.CAData}
	file.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: config.BearerToken}
	file.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	if file.CurrentContext == "" {
		file.CurrentContext = name
	}
}

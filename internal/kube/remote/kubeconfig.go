package remote

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/version"
)

// maxKubeconfigBytes is far above any kubeconfig with one context.
const maxKubeconfigBytes = 256 << 10

// ParseKubeconfig builds a client configuration from an allow-list of a
// kubeconfig's fields, since a kubeconfig can also run programs and read
// files. Its errors never quote a credential.
func ParseKubeconfig(data []byte) (*rest.Config, error) {
	if len(data) > maxKubeconfigBytes {
		return nil, fmt.Errorf("the kubeconfig is over the limit of %d KiB", maxKubeconfigBytes>>10)
	}
	file, err := clientcmd.Load(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if err != nil {
		return nil, errors.New("the kubeconfig does not parse; check it with 'kubectl --kubeconfig FILE config view'")
	}
	cluster, user, err := currentContext(file)
	if err != nil {
		return nil, err
	}
	switch {
	case user.Exec != nil || user.AuthProvider != nil:
		return nil, errors.New("the kubeconfig runs a program (exec or auth-provider); use a token or a client certificate")
	case user.TokenFile != "" || user.ClientCertificate != "" || user.ClientKey != "" || cluster.CertificateAuthority != "":
		return nil, errors.New("the kubeconfig names a file; embed it with 'kubectl config view --minify --flatten'")
	case user.Impersonate != "" || user.Username != "":
		return nil, errors.New("the kubeconfig uses impersonation or a password; use a token or a client certificate")
	}
	server, err := url.Parse(model.Trim(cluster.Server))
	if err != nil || server.Host == "" || server.User != nil || !keepsCredentialsPrivate(server) {
		return nil, errors.New("the kubeconfig's server must be an https URL")
	}
	config := baseConfig(server.String())
	config.BearerToken = model.Trim(user.Token)
	config.TLSClientConfig = rest.TLSClientConfig{
		CAData: cluster.CertificateAuthorityData, ServerName: cluster.TLSServerName, Insecure: cluster.InsecureSkipTLSVerify,
		CertData: user.ClientCertificateData, KeyData: user.ClientKeyData,
	}
	if cluster.ProxyURL != "" {
		proxy, err := url.Parse(cluster.ProxyURL)
		if err != nil || proxy.Host == "" {
			return nil, errors.New("the kubeconfig's proxy-url is not a URL")
		}
		config.Proxy = http.ProxyURL(proxy)
	}
	if _, err := rest.TLSConfigFor(config); err != nil {
		return nil, fmt.Errorf("the kubeconfig's certificates: %w", err)
	}
	return config, nil
}

func baseConfig(host string) *rest.Config {
	return &rest.Config{
		Host: host, UserAgent: "patchbay/" + version.String(), WarningHandler: rest.NoWarnings{},
		QPS: -1, // the number of workers bounds the load
	}
}

func currentContext(file *clientcmdapi.Config) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	context := file.Contexts[file.CurrentContext]
	if file.CurrentContext == "" && len(file.Contexts) == 1 {
		for _, only := range file.Contexts {
			context = only
		}
	}
	if context == nil {
		return nil, nil, errors.New("the kubeconfig has no current context")
	}
	cluster, user := file.Clusters[context.Cluster], file.AuthInfos[context.AuthInfo]
	if cluster == nil || user == nil {
		return nil, nil, errors.New("the kubeconfig's current context names a cluster or a user that it does not define")
	}
	return cluster, user, nil
}

// keepsCredentialsPrivate reports whether requests to a server are encrypted, or never leave the machine.
func keepsCredentialsPrivate(server *url.URL) bool {
	address, err := netip.ParseAddr(server.Hostname())
	return server.Scheme == "https" || server.Scheme == "http" && err == nil && address.IsLoopback()
}

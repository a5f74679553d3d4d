package remote

import (
	"fmt"
	"strings"
	"testing"
)

const secretToken = "s3cr3t-token"

func kubeconfigWith(cluster, user string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: only
contexts: [{name: only, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {%s}}]
users:
- {name: u, user: {%s}}
`, cluster, user)
}

const (
	goodCluster = `server: "https://api.example.com:6443"`
	goodUser    = "token: " + secretToken
)

var (
	goodKubeconfig = kubeconfigWith(goodCluster, goodUser)

	acceptedKubeconfigs = map[string]string{
		"plain":              goodKubeconfig,
		"saved on Windows":   "\uFEFF" + strings.ReplaceAll(goodKubeconfig, "\n", "\r\n"),
		"stray white space":  kubeconfigWith(`server: " https://api.example.com:6443 "`, `token: "`+secretToken+`\n"`),
		"no current context": strings.Replace(goodKubeconfig, "current-context: only\n", "", 1),
		"an unused program":  goodKubeconfig + "- {name: other, user: {exec: {command: login}}}\n",
	}

	refusedKubeconfigs = map[string]struct{ kubeconfig, cause string }{
		"empty":            {"", "no current context"},
		"not YAML":         {"{" + secretToken, "does not parse"},
		"too large":        {goodKubeconfig + strings.Repeat("#", maxKubeconfigBytes), "limit of 256 KiB"},
		"unknown context":  {strings.Replace(goodKubeconfig, "current-context: only", "current-context: other", 1), "no current context"},
		"unknown user":     {strings.Replace(goodKubeconfig, "user: u}", "user: v}", 1), "does not define"},
		"exec":             {kubeconfigWith(goodCluster, "exec: {command: login}"), "runs a program"},
		"auth provider":    {kubeconfigWith(goodCluster, "auth-provider: {name: oidc}"), "runs a program"},
		"token file":       {kubeconfigWith(goodCluster, "tokenFile: token"), "names a file"},
		"certificate file": {kubeconfigWith(goodCluster, "client-certificate: tls.crt"), "names a file"},
		"key file":         {kubeconfigWith(goodCluster, "client-key: tls.key"), "names a file"},
		"authority file":   {kubeconfigWith(goodCluster+", certificate-authority: ca.crt", goodUser), "names a file"},
		"impersonation":    {kubeconfigWith(goodCluster, goodUser+", as: admin"), "impersonation"},
		"password":         {kubeconfigWith(goodCluster, "username: a, password: "+secretToken), "password"},
		"clear text":       {kubeconfigWith(`server: "http://api.example.com"`, goodUser), "https"},
		"password in URL":  {kubeconfigWith(`server: "https://a:`+secretToken+`@api.example.com"`, goodUser), "https"},
		"no server":        {kubeconfigWith("", goodUser), "https"},
		"bad proxy":        {kubeconfigWith(goodCluster+", proxy-url: "+secretToken, goodUser), "proxy-url"},
		"bad authority":    {kubeconfigWith(goodCluster+", certificate-authority-data: YWJj", goodUser), "certificates"},
	}
)

func TestParseKubeconfigAccepts(t *testing.T) {
	for name, kubeconfig := range acceptedKubeconfigs {
		config, err := ParseKubeconfig([]byte(kubeconfig))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if config.Host != "https://api.example.com:6443" ||
			config.BearerToken != secretToken || config.QPS >= 0 || config.Timeout != 0 {
			t.Errorf("%s: got %v", name, config)
		}
	}
}

func TestParseKubeconfigRefuses(t *testing.T) {
	for name, test := range refusedKubeconfigs {
		_, err := ParseKubeconfig([]byte(test.kubeconfig))
		if err == nil || !strings.Contains(err.Error(), test.cause) || strings.Contains(err.Error(), secretToken) {
			t.Errorf("%s: got %v, want an error with %q and no credential", name, err, test.cause)
		}
	}
}

func FuzzParseKubeconfig(f *testing.F) {
	for _, kubeconfig := range acceptedKubeconfigs {
		f.Add([]byte(kubeconfig))
	}
	for _, test := range refusedKubeconfigs {
		if len(test.kubeconfig) <= maxKubeconfigBytes {
			f.Add([]byte(test.kubeconfig))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		config, err := ParseKubeconfig(data)
		if err != nil {
			return
		}
		if config.ExecProvider != nil || config.AuthProvider != nil || config.Impersonate.UserName != "" ||
			config.BearerTokenFile+config.CAFile+config.CertFile+config.KeyFile != "" || !strings.HasPrefix(config.Host, "http") {
			t.Errorf("accepted as %v", config)
		}
	})
}

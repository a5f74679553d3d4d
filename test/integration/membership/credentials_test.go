package membership

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"patchbay.dev/patchbay/test/harness"
)

var tokenTime = regexp.MustCompile(`\.token-\d+`)

// membershipOf describes a cluster's Peers, accounts and Secrets, apart from the times in their names.
func membershipOf(t *testing.T, c *harness.Cluster) []string {
	t.Helper()
	result := c.Kubectl(t, "", "get", "peers,serviceaccounts,secrets", "-n", systemNamespace, "--no-headers",
		`-o=custom-columns=:.kind,:.metadata.name,:.spec.federations,:.metadata.annotations.patchbay\.dev/federations`)
	harness.ExpectOutput(t, result, 0)
	var lines []string
	for line := range strings.Lines(tokenTime.ReplaceAllString(result.Stdout, "")) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	slices.Sort(lines)
	return lines
}

func TestARepeatedJoinKeepsThePairsFederations(t *testing.T) {
	leaveOnCleanup(t)
	defer east.Remove(t, federation("payments"))
	defer west.Remove(t, federation("payments"))
	env.Join(t, "east", "west", "--federation=payments")
	before := append(membershipOf(t, east), membershipOf(t, west)...)
	env.Join(t, "east", "west", "--address=west="+west.Config.Host)
	harness.ExpectOutput(t, env.Try("join", "east", "west", "--reach=NodePort"), 0, "payments, with reach NodePort")

	// With one side gone, the other still says what the pair shared.
	west.Run(t, "leave", "east", "--all-federations")
	env.Join(t, "east", "west")
	if diff := cmp.Diff(before, append(membershipOf(t, east), membershipOf(t, west)...)); diff != "" {
		t.Errorf("(-joined +joined again):\n%s", diff)
	}
}

func TestNoTokenIsRevokedUntilItsSuccessorIsInUse(t *testing.T) {
	leaveOnCleanup(t)
	env.Join(t, "east", "west")
	old, joined := credential(t, west, "east"), membershipOf(t, east)
	westController.Stop(t)
	result := env.Try("join", "east", "west", "--rotate", "--wait=false")
	refused := east.Try("invite", "west", "--revoke-old")
	tokens := membershipOf(t, east)
	westController.Start(t)
	harness.ExpectOutput(t, result, 0, "stays valid", "patchbay join west east")
	harness.ExpectOutput(t, refused, 1, "has not used its newest token")
	if count := strings.Count(strings.Join(tokens, "\n"), "Secret grant-west"); count != 2 {
		t.Errorf("west has %d tokens: %q", count, tokens)
	}
	harness.Must(t, canReadOutbox(t, old, "default")())
	env.Join(t, "west", "east")
	if diff := cmp.Diff(joined, membershipOf(t, east)); diff != "" {
		t.Errorf("a join that waits left the old token (-want +got):\n%s", diff)
	}
}

func TestATokenThatGitPutsBackStaysRevoked(t *testing.T) {
	leaveOnCleanup(t)
	var issued []*rest.Config
	tokenOf := func(number int) *rest.Config {
		secret := &corev1.Secret{ObjectMeta: harness.Meta(systemNamespace, fmt.Sprint("grant-north.token-", number))}
		harness.Eventually(t, func() error {
			if err := east.Reload(secret); err != nil || len(secret.Data["token"]) == 0 {
				return errors.Join(err, errors.New("no token yet"))
			}
			return nil
		})
		config := rest.AnonymousClientConfig(east.Config)
		config.BearerToken = string(secret.Data["token"])
		return config
	}
	expectNew := func(number int) {
		t.Helper()
		config := tokenOf(number)
		// Signatures differ each time. It is the claims that make two tokens the same.
		claims := func(config *rest.Config) string { return strings.Split(config.BearerToken, ".")[1] }
		if slices.ContainsFunc(issued, func(old *rest.Config) bool { return claims(old) == claims(config) }) {
			t.Fatalf("token %d is one that was revoked", number)
		}
		issued = append(issued, config)
		harness.Eventually(t, canReadOutbox(t, config, "default"))
	}
	// This is what Argo CD does: it renders with no cluster to ask, applies, and prunes.
	sync := func(values string) {
		rendered := east.Helm(t, "template", filepath.Join(harness.Root(t), "charts", "patchbay"), "-n", systemNamespace,
			"--set=clusterName=east,controller.enabled=false,"+values, "--show-only=templates/membership.yaml")
		harness.ExpectOutput(t, east.Kubectl(t, rendered.Stdout, "apply", "-f-", "--prune", "-l=patchbay.dev/grant=north",
			"-n", systemNamespace, "--prune-allowlist=core/v1/Secret", "--prune-allowlist=core/v1/ServiceAccount"), 0)
	}
	env.Join(t, "east", "west")
	defer east.Kubectl(t, "", "delete", "secrets,serviceaccounts", "-n", systemNamespace, "-l=patchbay.dev/grant=north")
	for _, number := range []int{1, 2, 1, 2} {
		sync(fmt.Sprintf("grants.north.tokens={%d}", number))
		expectNew(number)
	}

	// Deleting the Secret of a token that was handed out revokes it too.
	east.Run(t, "invite", "north", "--only=credential")
	east.Remove(t, &corev1.Secret{ObjectMeta: harness.Meta(systemNamespace, "grant-north.token-2")})
	harness.Eventually(t, east.Lacks(&corev1.ServiceAccount{ObjectMeta: harness.Meta(systemNamespace, "grant-north.token-2")}))
	sync("grants.north.tokens={2}")
	expectNew(2)
	for _, old := range issued[:len(issued)-1] {
		harness.Eventually(t, isRevoked(t, old))
	}
}

func TestACommandThatIsCutEndsAsAWholeRunDoes(t *testing.T) {
	leaveOnCleanup(t)
	join := []string{"join", "east", "west", "--address=east=" + east.Config.Host, "--address=west=" + west.Config.Host}
	state := func() []string { return append(membershipOf(t, east), membershipOf(t, west)...) }
	expectState := func(command string, want []string) {
		t.Helper()
		// Kubernetes may still be deleting the Secret of an account.
		harness.Eventually(t, func() error {
			if diff := cmp.Diff(want, state()); diff != "" {
				return fmt.Errorf("%s (-whole +cut):\n%s", command, diff)
			}
			return nil
		})
	}
	apart := state()
	env.Run(t, join...)
	joined, old := state(), credential(t, west, "east")

	env.RunCutAtEachWrite(t, append(join, "--rotate")...)
	expectState("join --rotate", joined)

	// To east, west now looks like a cluster that was rebuilt: another UID, and none of the old one's objects.
	dead := credential(t, west, "east")
	west.Run(t, "leave", "east")
	stored, toWest := peerSecret("west"), peerNamed("west")
	east.Edit(t, stored, func() { stored.Annotations["patchbay.dev/cluster-uid"] = "of-the-dead-cluster" })
	east.Remove(t, toWest)
	env.RunCutAtEachWrite(t, join...)
	expectState("join of a rebuilt cluster", joined)
	if credential(t, west, "east").BearerToken == dead.BearerToken {
		t.Fatal("the new cluster was given the dead one's token")
	}

	env.RunCutAtEachWrite(t, "leave", "west", "--context=east")
	west.Run(t, "leave", "east")
	expectState("leave", apart)

	east.Run(t, "invite", "west")
	invited := state()
	east.Run(t, "leave", "west")
	env.RunCutAtEachWrite(t, "invite", "west", "--context=east")
	expectState("invite", invited)
	env.RunCutAtEachWrite(t, "invite", "west", "--context=east", "--rotate")
	env.RunCutAtEachWrite(t, "invite", "west", "--context=east", "--revoke-old", "--force")
	expectState("invite --rotate, then --revoke-old", invited)
	harness.Eventually(t, isRevoked(t, old))
	harness.Eventually(t, isRevoked(t, dead))
}

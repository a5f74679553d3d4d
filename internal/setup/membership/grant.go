package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/setup/gitops"
)

// The chart uses these names too. Cluster names contain no dots, so two clusters' token names cannot collide.
const (
	grantPrefix = "grant-"
	tokenInfix  = ".token-"
)

func grantedFederations(grant *corev1.ServiceAccount) []string {
	return model.SplitList(grant.Annotations[v1alpha1.AnnotationFederations])
}

// readGrant returns the federations whose outboxes a reader may already read.
func (c *Cluster) readGrant(ctx context.Context, reader string) ([]string, error) {
	var grant corev1.ServiceAccount
	if err := c.Get(ctx, kube.InSystem(grantPrefix+reader), &grant); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	return grantedFederations(&grant), nil
}

// grant lets a reader read the outboxes of more federations, and returns all those that it may now read.
func (c *Cluster) grant(ctx context.Context, reader string, federations []string) ([]string, error) {
	grant, err := createOrPatch(ctx, c, kube.InSystem(grantPrefix+reader), func(grant *corev1.ServiceAccount) {
		if grant.UID == "" {
			grant.AutomountServiceAccountToken = new(false)
		}
		metav1.SetMetaDataLabel(&grant.ObjectMeta, v1alpha1.LabelGrant, reader)
		if have := grantedFederations(grant); len(without(federations, have)) > 0 {
			metav1.SetMetaDataAnnotation(&grant.ObjectMeta, v1alpha1.AnnotationFederations,
				strings.Join(union(have, federations), ","))
		}
	})
	if err != nil {
		return nil, err
	}
	return grantedFederations(grant), nil
}

// tokens lists a grant's token Secrets, oldest first.
func (c *Cluster) tokens(ctx context.Context, grant string) ([]corev1.Secret, error) {
	var secrets corev1.SecretList
	err := c.List(ctx, &secrets, client.InNamespace(v1alpha1.SystemNamespace), client.MatchingFields{
		"type": string(corev1.SecretTypeServiceAccountToken),
	})
	if err != nil {
		return nil, fmt.Errorf("%s: listing tokens: %w", c.Name, err)
	}
	tokens := slices.DeleteFunc(secrets.Items, func(secret corev1.Secret) bool {
		return secret.Annotations[corev1.ServiceAccountNameKey] != grant || secret.DeletionTimestamp != nil
	})
	slices.SortFunc(tokens, func(a, b corev1.Secret) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(tokenSerial(a), tokenSerial(b)))
	})
	return tokens, nil
}

func tokenSerial(token corev1.Secret) int64 {
	_, digits, _ := strings.Cut(token.Name, tokenInfix)
	number, _ := strconv.ParseInt(digits, 10, 64) // a Secret named by hand counts as zero
	return number
}

// token returns a reader's newest token. It first creates one if there is none, or if rotate is true.
func (c *Cluster) token(ctx context.Context, reader string, rotate bool) (*corev1.Secret, error) {
	var grant corev1.ServiceAccount
	if err := c.Get(ctx, kube.InSystem(grantPrefix+reader), &grant); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	tokens, err := c.tokens(ctx, grant.Name)
	if err != nil {
		return nil, err
	}
	// A token is derived from its Secret's name, so reusing a name would make a revoked token valid again. A
	// timestamp in the name prevents that.
	next := time.Now().UnixMilli()
	if len(tokens) > 0 {
		newest := tokens[len(tokens)-1]
		if !rotate {
			return c.awaitToken(ctx, newest.Name)
		}
		if source := gitops.Source(&newest); source != "" {
			return nil, fmt.Errorf("the tokens for %s in %s come from %s: to rotate, "+
				"add %d to grants.%s.tokens there (docs/gitops.md)",
				reader, c.Name, source, tokenSerial(newest)+1, reader)
		}
		next = max(next, tokenSerial(newest)+1)
	}
	name := fmt.Sprint(grantPrefix, reader, tokenInfix, next)
	token, err := createOrPatch(ctx, c, kube.InSystem(name), func(token *corev1.Secret) {
		token.Type = corev1.SecretTypeServiceAccountToken
		metav1.SetMetaDataLabel(&token.ObjectMeta, v1alpha1.LabelGrant, reader)
		metav1.SetMetaDataAnnotation(&token.ObjectMeta, corev1.ServiceAccountNameKey, grant.Name)
		// Without the UID, a token controller with a stale cache could issue the token for a deleted ServiceAccount
		// of the same name.
		metav1.SetMetaDataAnnotation(&token.ObjectMeta, corev1.ServiceAccountUIDKey, string(grant.UID))
	})
	if err != nil {
		return nil, err
	}
	return c.awaitToken(ctx, token.Name)
}

func (c *Cluster) awaitToken(ctx context.Context, name string) (*corev1.Secret, error) {
	var token corev1.Secret
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		err := c.Get(ctx, kube.InSystem(name), &token)
		return len(token.Data[corev1.ServiceAccountTokenKey]) > 0, err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s has put no token in Secret %s: is its kube-controller-manager running?",
			c.Name, kube.InSystem(name))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	return &token, nil
}

// revokeOlderTokens revokes a reader's tokens that are older than the one named.
func (c *Cluster) revokeOlderTokens(ctx context.Context, reader, keep string) error {
	tokens, err := c.tokens(ctx, grantPrefix+reader)
	if err != nil {
		return err
	}
	kept := slices.IndexFunc(tokens, func(token corev1.Secret) bool { return token.Name == keep })
	for _, token := range tokens[:max(kept, 0)] {
		if err := c.remove(ctx, &token); err != nil {
			return err
		}
		c.log.Done("%s revoked %s's old token, %s", c.Name, reader, token.Name)
	}
	return nil
}

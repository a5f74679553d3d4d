// Package uninstall stops Patchbay in a cluster, or removes every trace of it.
// It needs no controller, and a run that was interrupted can be repeated.
package uninstall

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube/settings"
	"patchbay.dev/patchbay/internal/setup/gitops"
	"patchbay.dev/patchbay/internal/setup/progress"
)

// Options say how much to remove.
type Options struct {
	// Purge removes all that Patchbay made, and not only the controller.
	Purge bool
	// Exports has a purge delete users' ServiceExports.
	Exports bool
	// MCSCRDs has a purge delete the MCS CRDs, and so every export and import.
	MCSCRDs bool
}

// Uninstaller works on one cluster.
type Uninstaller struct {
	Options
	Client    client.Client
	Discovery discovery.DiscoveryInterface
	Log       progress.Log
}

// Section is a heading and the things that it speaks of.
type Section struct {
	Title string
	Items []string
}

// Plan is what an uninstall would do now.
type Plan struct {
	Steps    []Section
	Warnings []Section
}

// action is one change, in words and in deed.
type action struct {
	description string
	do          func(context.Context) error
}

// step finds its actions afresh each time, since the controller goes on
// working between the plan and the step that stops it.
type step struct {
	title string
	find  func(context.Context) ([]action, error)
	// then runs after the actions, even if there were none.
	then func(context.Context) error
}

func (u *Uninstaller) steps() []step {
	stop := step{"Stop the controller", u.findController, u.awaitSilence}
	if !u.Purge {
		return []step{stop}
	}
	return []step{
		{title: "Revert CoreDNS", find: u.findCoreDNS},
		stop,
		{title: "Clean up in virtual clusters", find: u.findTenants},
		{title: "Undo changes to objects that stay", find: u.findChanges},
		{title: "Delete what the controller made", find: u.findGenerated},
		{title: "Delete the ServiceExports", find: u.findExports},
		{title: "Delete the objects of Patchbay's kinds", find: u.findOwnKinds},
		{title: "Delete the credentials and the rest of the installation", find: u.findInstallation},
		{title: "Delete the CRDs", find: u.findCRDs},
		{title: "Delete the namespaces, unless they hold something else", find: u.findNamespaces, then: u.awaitNamespaces},
	}
}

// Plan lists what Run would do, and refuses what would be unsafe. It writes nothing.
func (u *Uninstaller) Plan(ctx context.Context) (*Plan, error) {
	var stored corev1.ConfigMap
	key := client.ObjectKey{Namespace: v1alpha1.SystemNamespace, Name: settings.ConfigMap}
	if err := u.Client.Get(ctx, key, &stored); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("looking for the installation: %w", err)
	}
	if owner := gitops.Owner(&stored); owner != "" {
		return nil, fmt.Errorf("this installation belongs to %s: remove it there; 'patchbay uninstall --purge' then removes what that leaves", owner)
	}
	plan := &Plan{}
	for _, s := range u.steps() {
		actions, err := s.find(ctx)
		if err != nil {
			return nil, err
		}
		section := Section{Title: s.title}
		for _, a := range actions {
			section.Items = append(section.Items, a.description)
		}
		if len(actions) > 0 {
			plan.Steps = append(plan.Steps, section)
		}
	}
	var err error
	plan.Warnings, err = u.warnings(ctx)
	return plan, err
}

// Run uninstalls. It stops at the first step that fails, since each is only safe after those before.
func (u *Uninstaller) Run(ctx context.Context) error {
	for _, s := range u.steps() {
		actions, err := s.find(ctx)
		if err != nil {
			return err
		}
		if len(actions) > 0 {
			u.Log.Wait("%s (%d)", s.title, len(actions))
		}
		if err := perform(ctx, actions); err != nil {
			return fmt.Errorf("%w\nRun the command again to carry on", err)
		}
		if s.then != nil {
			if err := s.then(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func perform(ctx context.Context, actions []action) error {
	for _, a := range actions {
		if err := a.do(ctx); err != nil {
			return fmt.Errorf("%s: %w", a.description, err)
		}
	}
	return nil
}

package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/inspect"
	"patchbay.dev/patchbay/internal/model/owned"
	"patchbay.dev/patchbay/internal/setup/install"
)

// completionTimeout keeps a shell from hanging on a cluster that does not answer.
const completionTimeout = 5 * time.Second

var (
	serviceKind = corev1.SchemeGroupVersion.WithKind("Service")
	exportKind  = schema.GroupVersion(mcs.GroupVersion).WithKind("ServiceExport")
	explainable = []schema.GroupVersionKind{
		serviceKind, exportKind, schema.GroupVersion(mcs.GroupVersion).WithKind("ServiceImport"),
		v1alpha1.GroupVersion.WithKind("VirtualCluster"), v1alpha1.GroupVersion.WithKind("PortAttachment"), v1alpha1.GroupVersion.WithKind("LatticeTargetGroup"),
	}
)

// addCompletions teaches the shell the contexts, namespaces and objects that the whole tree takes.
func (a *app) addCompletions(root *cobra.Command) {
	completeFlag(root, "context", a.completeContexts)
	completeFlag(root, "namespace", a.completeObjects(corev1.SchemeGroupVersion.WithKind("Namespace")))
	arguments := map[string]cobra.CompletionFunc{
		"export":   a.completeNames(serviceKind),
		"unexport": a.completeNames(exportKind),
		"leave":    a.completeNames(v1alpha1.GroupVersion.WithKind("Peer")),
		"invite":   a.completeContexts,
		"join": func(command *cobra.Command, given []string, typed string) ([]string, cobra.ShellCompDirective) {
			names, directive := a.completeContexts(command, nil, typed)
			return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(given, name) }), directive
		},
	}
	for _, command := range root.Commands() {
		if complete, ok := arguments[command.Name()]; ok {
			command.ValidArgsFunction = complete
		} else if command.ValidArgsFunction == nil {
			command.ValidArgsFunction = cobra.NoFileCompletions
		}
		if command.Flags().Lookup("federation") != nil {
			completeFlag(command, "federation", a.completeObjects(v1alpha1.GroupVersion.WithKind("Federation")))
		}
	}
}

func completeFlag(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
	utilruntime.Must(command.RegisterFlagCompletionFunc(flag, complete))
}

func (a *app) contexts() ([]string, error) {
	raw, err := a.flags.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return slices.Sorted(maps.Keys(raw.Contexts)), nil
}

func (a *app) completeContexts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	names, _ := a.contexts() // a shell has nowhere to show an error
	return startingWith(typed, names)
}

// completeContextList completes the last of several names that commas part.
func (a *app) completeContextList(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	before := typed[:strings.LastIndex(typed, ",")+1]
	names, _ := a.contexts()
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(strings.Split(before, ","), name) })
	for i := range names {
		names[i] = before + names[i]
	}
	return startingWith(typed, names)
}

// completeNames completes a command's only argument.
func (a *app) completeNames(kinds ...schema.GroupVersionKind) cobra.CompletionFunc {
	return func(command *cobra.Command, given []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(given) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return a.completeObjects(kinds...)(command, given, typed)
	}
}

func (a *app) completeObjects(kinds ...schema.GroupVersionKind) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		var contexts contextFlags
		contexts.names, _ = command.Flags().GetStringSlice("contexts") // not every command has it
		clusters, namespace, err := a.connect(contexts)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		prefix := ""
		if named, _, found := strings.Cut(typed, "/"); found {
			if prefix = named + "/"; named != "service" && named != "svc" {
				namespace = named
			}
		}
		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()
		objects := inspect.Each(kinds, func(kind schema.GroupVersionKind) []*metav1.PartialObjectMetadata {
			found, _ := install.ListMetadata(ctx, clusters[0], kind, client.InNamespace(namespace))
			return found
		})
		var names []string
		for _, object := range slices.Concat(objects...) {
			// The Service that holds an import's virtual IP has a name that nobody types.
			if owner, _ := owned.Of(object); owner.Role != owned.Import || object.Kind != serviceKind.Kind {
				names = append(names, prefix+object.Name)
			}
		}
		slices.Sort(names)
		return startingWith(typed, slices.Compact(names))
	}
}

func startingWith(typed string, names []string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
}

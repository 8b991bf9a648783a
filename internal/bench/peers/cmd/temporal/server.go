package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	_ "github.com/jackc/pgx/v5/stdlib"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
	sqltool "go.temporal.io/server/tools/sql"
	"google.golang.org/protobuf/types/known/durationpb"

	"peers/internal/bench"
)

const (
	server   = "server"
	loopback = "127.0.0.1"
	// shards is what Temporal's makers advise for a small production cluster.
	shards = 512
)

// An installation is what Site.Store holds here, as JSON.
type installation struct {
	History, Visibility string // DSNs
	Ports               map[primitives.ServiceName]int
}

func installationOf(site bench.Site) (in installation) {
	bench.Check(json.Unmarshal([]byte(site.Store), &in))
	return in
}

func (in installation) address(service primitives.ServiceName) string {
	return net.JoinHostPort(loopback, strconv.Itoa(in.Ports[service]))
}

func frontend(site bench.Site) string {
	return installationOf(site).address(primitives.FrontendService)
}

// prepare makes the server's two databases with Temporal's own tool, and picks its ports.
func prepare(site *bench.Site, dsn string) (drop func()) {
	history, dropHistory := bench.ScratchPostgres(dsn)
	visibility, dropVisibility := bench.ScratchPostgres(dsn)
	for schema, dsn := range map[string]string{"temporal": history, "visibility": visibility} {
		db := settings(dsn, 1)
		tool := []string{"sql", "--quiet", "--plugin", db.PluginName, "--user", db.User, "--database", db.DatabaseName,
			"--port", "5432", "--connect-attributes", "host=" + db.ConnectAttributes["host"]}
		bench.Check(sqltool.RunTool(append(tool, "setup-schema", "--version", "0.0")))
		bench.Check(sqltool.RunTool(append(tool, "update-schema", "--schema-name", "postgresql/v12/"+schema)))
	}
	in := installation{History: history, Visibility: visibility, Ports: map[primitives.ServiceName]int{}}
	for _, service := range temporal.DefaultServices {
		listener := bench.Must(net.Listen("tcp", loopback+":0"))
		defer listener.Close()
		in.Ports[primitives.ServiceName(service)] = listener.Addr().(*net.TCPAddr).Port
	}
	site.Store = string(bench.Must(json.Marshal(in)))
	return func() { dropHistory(); dropVisibility() }
}

// settings reach PostgreSQL through its socket's folder, which only an attribute can name.
func settings(dsn string, connections int) *config.SQL {
	db := bench.Must(pgconn.ParseConfig(dsn))
	return &config.SQL{
		PluginName: postgresql.PluginNamePGX, DatabaseName: db.Database, User: db.User,
		ConnectProtocol: "tcp", ConnectAddr: fmt.Sprint(loopback, ":", db.Port), ConnectAttributes: map[string]string{"host": db.Host},
		MaxConns: connections, MaxIdleConns: connections,
	}
}

// unthrottled lifts the server's rate limits, and gives a task queue the single partition that suits one worker.
func unthrottled() dynamicconfig.Client {
	values := dynamicconfig.StaticClient{
		dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
		dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
	}
	for _, limit := range []string{
		"frontend.rps", "frontend.namespaceRPS", "frontend.namespaceCount", "history.rps", "matching.rps",
		"frontend.persistenceMaxQPS", "history.persistenceMaxQPS", "matching.persistenceMaxQPS",
	} {
		values[dynamicconfig.MakeKey(limit)] = 1_000_000
	}
	return values
}

// serve runs the four services in this program, and makes the namespace.
func serve(site bench.Site) {
	debug.SetGCPercent(400) // it has memory to spare, and no processor time
	in := installationOf(site)
	cfg := &config.Config{
		Persistence: config.Persistence{
			DefaultStore: "history", VisibilityStore: "visibility", NumHistoryShards: shards,
			DataStores: map[string]config.DataStore{"history": {SQL: settings(in.History, 20)}, "visibility": {SQL: settings(in.Visibility, 4)}},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10, MasterClusterName: "active", CurrentClusterName: "active",
			ClusterInformation: map[string]cluster.ClusterInformation{
				"active": {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend(site)},
			},
		},
		Services: map[string]config.Service{},
	}
	cfg.Global.Membership.BroadcastAddress = loopback
	hosts := map[primitives.ServiceName]static.Hosts{}
	for service, port := range in.Ports {
		cfg.Services[string(service)] = config.Service{RPC: config.RPC{GRPCPort: port, BindOnIP: loopback}}
		hosts[service] = static.SingleLocalHost(in.address(service))
	}
	bench.Check(bench.Must(temporal.NewServer(
		temporal.WithConfig(cfg), temporal.ForServices(temporal.DefaultServices), temporal.WithStaticHosts(hosts),
		temporal.WithDynamicConfigClient(unthrottled()), temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithLogger(log.NewZapLogger(log.BuildZapLogger(log.Config{Level: "fatal"}))),
	)).Start())

	c := dial(frontend(site))
	defer c.Close()
	namespace := &workflowservice.RegisterNamespaceRequest{Namespace: client.DefaultNamespace, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour)}
	bench.Must(c.WorkflowService().RegisterNamespace(context.Background(), namespace))
	time.Sleep(settle)
}

// settle lets the server take its shards and learn of the namespace.
const settle = 15 * time.Second

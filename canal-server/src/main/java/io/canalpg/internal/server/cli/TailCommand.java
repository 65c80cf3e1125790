package io.canalpg.internal.server.cli;

import static java.util.Objects.requireNonNull;

import io.canalpg.client.Batch;
import io.canalpg.client.CanalClient;
import io.canalpg.client.Change;
import io.canalpg.client.ClientBuilder;
import io.canalpg.internal.client.Ensemble;
import io.canalpg.internal.protocol.Address;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.server.config.ServerConfig;
import java.io.Console;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "tail",
        description =
                "Prints a running destination's changes, from the oldest that it still has. Acknowledges nothing.")
final class TailCommand implements Callable<Integer> {
    private static final String PASSWORD_VARIABLE = "CANAL_PASSWORD";
    private static final int BATCH_SIZE = 1024;

    @Mixin
    private ConfOption conf = new ConfOption();

    @Parameters(arity = "0..1", paramLabel = "DESTINATION", description = "Needed if there are several.")
    private @Nullable String destination;

    @Option(names = "--filter", paramLabel = "PATTERNS", description = "Only these tables, as in 'public\\.orders'.")
    private String filter = "";

    @Option(names = "--json", description = "One JSON object for each change.")
    private boolean json;

    @Spec
    private CommandSpec spec = CommandSpec.create();

    /** An observer that reconnects starts over, and what it has printed is skipped. */
    private String lastPrinted = "";

    @Override
    public Integer call() {
        ServerConfig config = conf.load();
        Logging.toStandardError();
        String name = ConfOption.choose(config, destination).name();
        String user = config.credentials().user();
        try (CanalClient client = builder(config, name)
                .login(user, user.isEmpty() ? "" : password(user))
                .connect()) {
            client.observe(filter);
            client.consume(BATCH_SIZE, batch -> {
                if (!print(batch)) {
                    client.close();
                }
            });
        }
        return ExitCode.OK;
    }

    private static ClientBuilder builder(ServerConfig config, String name) {
        if (config.ensemble().isPresent()) {
            Ensemble ensemble = config.ensemble().get();
            return CanalClient.clusterBuilder(ensemble.layout().toString(), name)
                    .zooKeeperDigest(ensemble.digest());
        }
        InetAddress bound = config.bind().getAddress();
        InetAddress host = bound.isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : bound;
        return CanalClient.builder(
                new Address(host.getHostAddress(), config.bind().getPort()).toString(), name);
    }

    /** Returns false when nobody reads the output any more, as after {@code | head}. */
    private boolean print(Batch batch) {
        if (batch.overtaken()) {
            spec.commandLine().getErr().println("Overtaken: changes are missing here, which left the ring unread.");
        }
        PrintWriter out = spec.commandLine().getOut();
        for (Change change : batch.changesWithBoundaries()) {
            String gtid = change.gtid();
            if (gtid.compareTo(lastPrinted) > 0) {
                lastPrinted = gtid;
                out.print((json ? ChangeFormat.json(change) : ChangeFormat.line(change)) + System.lineSeparator());
            }
        }
        return !out.checkError();
    }

    /** The configuration has only its hash. */
    @SuppressWarnings("SystemConsoleNull") // it is null without a terminal on Java 17
    private static String password(String user) {
        String given = System.getenv(PASSWORD_VARIABLE);
        Console console = System.console();
        char[] typed = given == null && console != null ? console.readPassword("Password of %s: ", user) : null;
        if (given == null && typed == null) {
            throw new Failure(
                    Failure.Code.BAD_SETTING,
                    "the server needs the password of " + user + ".",
                    "put it in the environment variable " + PASSWORD_VARIABLE + ".");
        }
        return typed == null ? requireNonNull(given) : new String(typed);
    }
}

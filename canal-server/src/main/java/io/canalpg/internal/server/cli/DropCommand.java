package io.canalpg.internal.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.canalpg.internal.pg.SourceSettings;
import io.canalpg.internal.pg.Teardown;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.server.Advertised;
import io.canalpg.internal.server.cluster.Custody;
import io.canalpg.internal.server.config.DestinationConfig;
import io.canalpg.internal.server.config.ServerConfig;
import io.canalpg.internal.store.state.DataFolder;
import io.canalpg.internal.store.state.Ledger;
import io.canalpg.internal.store.state.StateStore;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.util.List;
import java.util.Optional;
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
        name = "drop",
        description = "Removes the slot and the publications that a destination made, and its cursors."
                + " The daemon must be stopped.")
final class DropCommand implements Callable<Integer> {
    @Mixin
    private ConfOption conf = new ConfOption();

    @Parameters(arity = "0..1", paramLabel = "DESTINATION", description = "Needed if there are several.")
    private @Nullable String destination;

    @Option(names = "--yes", description = "Do not ask first.")
    private boolean confirmed;

    @Option(names = "--forget", description = "Remove only the cursors, because the database is gone.")
    private boolean forget;

    @Spec
    private CommandSpec spec = CommandSpec.create();

    @Override
    public Integer call() throws IOException {
        ServerConfig config = conf.load();
        Logging.toStandardError();
        DestinationConfig chosen = ConfOption.choose(config, destination);
        try (DataFolder data = DataFolder.lock(config.dataFolder())) {
            StateStore files = data.stateOf(chosen.name());
            if (config.ensemble().isEmpty()) {
                return drop(chosen, files) ? ExitCode.OK : ExitCode.SOFTWARE;
            }
            try (Custody custody = new Custody(config.ensemble().get(), Advertised.of(config), chosen.name())) {
                StateStore nodes = custody.take();
                // A destination that was to join the cluster, and never ran in it, still has its state in files.
                if (!drop(chosen, plan(chosen.source(), nodes).isEmpty() ? files : nodes)) {
                    return ExitCode.SOFTWARE;
                }
                custody.removeNodes();
                files.erase();
                return ExitCode.OK;
            }
        }
    }

    /** Returns false if the operator declines. */
    private boolean drop(DestinationConfig chosen, StateStore state) throws IOException {
        PrintWriter out = spec.commandLine().getOut();
        Optional<Teardown> teardown = forget ? Optional.empty() : plan(chosen.source(), state);
        List<String> objects = teardown.map(Teardown::objects).orElse(List.of());
        out.println("Dropping destination " + chosen.name() + " removes:");
        objects.forEach(object -> out.println("  " + object));
        out.println("  its cursors, so that every change not yet acknowledged is lost");
        if (!confirmed && !ask(out)) {
            out.println("Nothing was dropped.");
            return false;
        }
        if (!objects.isEmpty()) {
            teardown.orElseThrow().run();
        }
        state.erase();
        out.println("Dropped.");
        if (teardown.filter(Teardown::removesSlot).isEmpty()) {
            out.println("No slot was dropped. If \"" + chosen.source().slot()
                    + "\" exists, it goes on keeping WAL until its owner drops it.");
        }
        return true;
    }

    private static Optional<Teardown> plan(SourceSettings source, StateStore state) {
        try {
            return Optional.ofNullable(new Ledger(state, source.name()).claim())
                    .map(claim -> new Teardown(source, claim));
        } catch (Failure e) {
            if (e.code() != Failure.Code.STATE_DAMAGED) {
                throw e;
            }
            return Optional.of(Teardown.bySettings(source));
        }
    }

    private static boolean ask(PrintWriter out) throws IOException {
        out.print("Type yes to go on: ");
        out.flush();
        String answer = new BufferedReader(new InputStreamReader(System.in, UTF_8)).readLine();
        return answer != null && answer.strip().equalsIgnoreCase("yes");
    }
}

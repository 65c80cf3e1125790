package io.canalpg.internal.server.cli;

import io.canalpg.internal.server.destination.Status;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
        name = "snapshot",
        description = "Copies the rows that tables have into the stream, while changes flow, and shows the progress.")
final class SnapshotCommand implements Callable<Integer> {
    private static final Duration POLL = Duration.ofMillis(250);
    private static final int POLLS_PER_LINE = 8;

    @Mixin
    private DestinationArgument destination = new DestinationArgument();

    @Option(names = "--table", paramLabel = "PATTERN", description = "As in a filter, such as 'public\\.orders'.")
    private @Nullable String table;

    @Option(
            names = "--where",
            paramLabel = "CONDITION",
            description = "Only the rows for which this SQL holds. It runs read-only.")
    private @Nullable String condition;

    @Option(names = "--subscriber", paramLabel = "NAME", description = "For this subscriber alone.")
    private @Nullable String subscriber;

    @Option(names = "--no-wait", description = "Return once the request is stored. Ctrl+C does not end a copy either.")
    private boolean returnsAtOnce;

    @Option(names = "--cancel", description = "Give up the copies of --table, or all.")
    private boolean cancel;

    @Spec
    private CommandSpec spec = CommandSpec.create();

    @Override
    public Integer call() throws InterruptedException {
        if (cancel ? condition != null || subscriber != null : table == null) {
            throw new ParameterException(
                    spec.commandLine(), "Give --table; or --cancel, with nothing else but --table.");
        }
        ApiClient api = destination.api();
        String name = destination.name();
        List<String> known = cancel ? List.of() : problems(api.statusOf(name));
        out().println(Table.oneLine(api.post(
                name,
                cancel ? "cancel-snapshot" : "snapshot",
                "table",
                table,
                "where",
                condition,
                "subscriber",
                subscriber)));
        return cancel || returnsAtOnce ? ExitCode.OK : follow(api, name, new HashSet<>(known));
    }

    private int follow(ApiClient api, String name, Set<String> earlierProblems) throws InterruptedException {
        for (long poll = 1; ; poll++) {
            Status status = api.statusOf(name);
            List<Status.Source> busy = status.sources().stream()
                    .filter(source -> source.snapshot().tablesLeft() > 0)
                    .toList();
            List<String> problems = new ArrayList<>(problems(status));
            earlierProblems.retainAll(problems);
            problems.removeAll(earlierProblems);
            if (status.store() == null || status.state().equals("stopped")) {
                problems.add(name + " is " + status.state() + ": " + status.reason());
            }
            if (!problems.isEmpty()) {
                problems.forEach(problem -> spec.commandLine().getErr().println(Table.oneLine(problem)));
                return ExitCode.SOFTWARE;
            }
            if (busy.isEmpty()) {
                out().println("No table is left to copy.");
                return ExitCode.OK;
            }
            if (poll % POLLS_PER_LINE == 0) {
                busy.forEach(source -> out().println(StatusCommand.progress(source)));
            }
            Thread.sleep(POLL.toMillis());
        }
    }

    private static List<String> problems(Status status) {
        return status.sources().stream()
                .flatMap(source -> source.snapshot().problems().stream())
                .toList();
    }

    private PrintWriter out() {
        return spec.commandLine().getOut();
    }
}

package io.canalpg.internal.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PositionTest {
    @Test
    void textSortsAsPositionsDoAndReadsBack() {
        Random random = new Random(1);
        List<Position> positions = Stream.generate(() -> new Position(
                        random.nextInt(3),
                        new Lsn(random.nextBoolean() ? random.nextInt(3) : random.nextLong()),
                        random.nextLong(1L << random.nextInt(1, 48)),
                        random.nextInt(20)))
                .limit(2000)
                .sorted()
                .toList();

        assertThat(positions.stream().map(Position::toString)).isSorted();
        assertThat(positions)
                .allSatisfy(position ->
                        assertThat(Position.parse(position.toString())).isEqualTo(position));
    }

    @Test
    void aTransactionLiesBetweenTheCheckpointsAroundIt() {
        Position begin = Position.begin(0, Lsn.parse("0/16B3748"));

        assertThat(List.of(
                        Position.before(0, begin.lsn()),
                        begin,
                        begin.row(1),
                        begin.row(2),
                        begin.end(),
                        Position.before(0, Lsn.parse("0/16B3749")),
                        Position.before(1, Lsn.ZERO)))
                .isSorted()
                .doesNotHaveDuplicates();
        assertThat(begin.row(2)).hasToString("00000000-00000000016B3748-000000000002-00000000");
    }

    @Test
    void lsnsKeepPostgresSpelling() {
        assertThat(Lsn.parse("A/FFFFFFF0")).isEqualTo(new Lsn(0xA_FFFF_FFF0L)).hasToString("A/FFFFFFF0");
    }
}

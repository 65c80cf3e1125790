/** Internal: what {@code testing/benchmark.sh} runs. */
@NullMarked
package io.canalpg.internal.benchmarks;

import org.jspecify.annotations.NullMarked;

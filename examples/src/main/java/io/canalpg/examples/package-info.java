/** A small consumer, and the demo that {@code bin/demo.sh} runs. */
@NullMarked
package io.canalpg.examples;

import org.jspecify.annotations.NullMarked;

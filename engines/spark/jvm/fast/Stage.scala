import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{Complete, Final}

/**
 * What each task of a `NativeAggregateExec` runs.
 *
 * When its groups outgrow their memory, a stage that another will merge hands them on early. One that
 * must give each key once spills them in buckets, and then merges each bucket alone.
 */
private final class Stage(@transient plan: NativeAggregateExec, limits: Limits) extends Serializable {
  private val keys = plan.groupingExpressions.map(_.toAttribute)
  private val steps = Step.all(plan.aggregateExpressions, plan.child.output.size)
  private val (metrics, results) = (plan.metrics, plan.resultExpressions)
  private val mayRepeatKeys = plan.requiredChildDistributionExpressions.isEmpty
  private val form =
    if (plan.aggregateExpressions.forall(call => call.mode == Final || call.mode == Complete)) Operator.Results
    else if (plan.isStreaming) Operator.StateValues
    else Operator.BareValues

  val layout: Layout = {
    val (input, others) = (plan.child.output, steps.filterNot(_.isOurs))
    val read = AttributeSet(others.flatMap(step => step.function +: step.filter.toList))
    val kept = if (steps.exists(_.buffer.isDefined)) input else input.filter(read.contains)
    val keys = plan.groupingExpressions.map {
      case alias: Alias => alias.child
      case key => key
    }
    new Layout(input, kept, keys, steps)
  }

  /** The fields that pass between stages. They are new, since calls may share their attributes. */
  private val freshKeys = keys.map(key => AttributeReference(key.name, key.dataType)())
  private val buffers =
    steps.map(_.function.aggBufferAttributes.map(own => AttributeReference(own.name, own.dataType)()))
  private val passed = freshKeys ++ buffers.flatten

  /** As `Groups` gives them. */
  private def oursFirst[T](all: Seq[T]): Seq[T] = all.zip(steps).sortBy(!_._2.isOurs).map(_._1)
  private val finished = keys ++ oursFirst(plan.aggregateAttributes)

  private def passing(): Projection =
    if (steps.forall(_.isOurs)) IdentityProjection
    else UnsafeProjection.create(passed, freshKeys ++ oursFirst(buffers).flatten)

  private val merging = steps.zip(buffers.scanLeft(keys.size)(_ + _.size)).map {
    case (step, at) => Step(step.function, None, Some(at))
  }
  private val spilled = new Layout(passed, passed, freshKeys, merging)

  /** Whether the input's rows are laid out as spilled ones are. */
  private val takesSpilled = steps.map(_.buffer) == merging.map(_.buffer) && layout.width == spilled.width &&
    layout.ordinals.sameElements(spilled.ordinals)

  def run(source: Source, partition: Int): Iterator[InternalRow] = {
    val project = if (form != Operator.Results) passing() else {
      val own = UnsafeProjection.create(results, finished)
      own.initialize(partition)
      own
    }
    val outputRows = metrics("numOutputRows")
    var opened = List.empty[Groups]
    def grouping(layout: Layout, steps: Seq[Step]) = {
      opened ::= new Groups(layout, keys.size, steps, limits, partition, metrics("peakMemory"))
      opened.head
    }
    // It is empty again after each bucket.
    lazy val merged = grouping(spilled, merging)

    // The groups, each time that they are ready to be taken. The rows have been spilled so many times.
    def batches(groups: Groups, source: Source, spills: Int): Iterator[Groups] = {
      def hasInput = groups.isAmidBatch || source.hasNext
      // One group gains nothing from a spill, and a bucket that is still too large most likely has a huge one.
      groups.fill(source, mayStop = mayRepeatKeys || (keys.nonEmpty && spills < Stage.MostSpills))
      if (mayRepeatKeys || !hasInput) {
        Iterator(groups) ++ Iterator.continually(groups).takeWhile(_ => hasInput).map { _ =>
          metrics("numEarlyEmits") += 1
          groups.fill(source, mayStop = true)
          groups
        }
      } else {
        spill(groups, source, spills).buckets().flatMap { rows =>
          batches(merged, new RowSource(rows, spilled.width), spills + 1)
        }
      }
    }

    batches(grouping(layout, steps), source, spills = 0).flatMap(_.take(form)).map { row =>
      outputRows += 1
      project(row)
    } ++ {
      // After `coalesce`, one task runs many of these in turn.
      opened.foreach(_.close())
      Iterator.empty
    }
  }

  private def spill(groups: Groups, source: Source, spills: Int): Spill = {
    metrics("numSpills") += 1
    val (spill, project) = (new Spill(passed, keys.size, seed = spills.toLong), passing())
    def empty(): Unit = groups.take(Operator.BareValues).foreach(row => spill.add(project(row).asInstanceOf[UnsafeRow]))
    empty()
    while (groups.isAmidBatch || source.hasNext) source match {
      // Merging these now would only be done again.
      case rest: RowSource if !groups.isAmidBatch && (takesSpilled || spills > 0) => rest.rows.foreach(spill.add)
      case _ =>
        groups.fill(source, mayStop = true, mayRead = !groups.isAmidBatch)
        empty()
    }
    spill
  }
}

private object Stage {
  private final val MostSpills = 2
}

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.unsafe.Platform

/**
 * The aggregates of a stage that are not ours. The library says which group each row is in, and their
 * own expressions and methods do the rest, so their results and errors are Spark's.
 */
private final class BuiltIns(steps: Seq[Step], input: Seq[Attribute], partition: Int) {
  private val types = steps.flatMap(_.function.aggBufferAttributes.map(_.dataType))
  private val placed = steps.zip(steps.scanLeft(0)(_ + _.width))

  /** To a row of all the buffers, joined with a row of the input. Calls may share attributes, so by position. */
  private def bind(expression: Expression, step: Step, start: Int): Expression = expression.transform {
    case attribute: AttributeReference =>
      def among(all: Seq[Attribute], first: Int) = Some(all.indexWhere(_.exprId == attribute.exprId)).filter(_ >= 0)
        .map(at => BoundReference(first + at, attribute.dataType, all(at).nullable))
      among(step.function.aggBufferAttributes, start)
        .orElse(step.buffer.flatMap(at => among(step.function.inputAggBufferAttributes, types.size + at)))
        .orElse(among(input, types.size))
        .getOrElse(throw new IllegalStateException(s"$attribute is not among the input of ${step.function}"))
  }

  /** One projection for all the declarative ones. It leaves `gap` fields of each other one as they are. */
  private def projection(gap: Step => Int)(of: (DeclarativeAggregate, Step) => Seq[Expression]): MutableProjection = {
    val all = MutableProjection.create(placed.flatMap { case (step, start) =>
      step.function match {
        case function: DeclarativeAggregate => of(function, step).map(bind(_, step, start))
        case _ => Seq.fill(gap(step))(NoOp)
      }
    })
    all.initialize(partition)
    all
  }

  private val initial = projection(_.width)((function, _) => function.initialValues)
  private val change = projection(_.width) {
    case (function, step) if step.buffer.isDefined => function.mergeExpressions
    case (function, step) => function.updateExpressions.zip(function.aggBufferAttributes).map {
      case (changed, same) => step.filter.fold(changed)(If(_, changed, same))
    }
  }
  private lazy val finish = projection(_ => 1)((function, _) => Seq(function.evaluateExpression))

  private final class Imperative(unbound: ImperativeAggregate, step: Step, start: Int, val result: Int) {
    val function: ImperativeAggregate = step.buffer
      .fold(BindReferences.bindReference(unbound, input))(unbound.withNewInputAggBufferOffset)
      .withNewMutableAggBufferOffset(start)
    function.foreach {
      case random: Nondeterministic => random.initialize(partition)
      case _ =>
    }
    private val merges = step.buffer.isDefined
    private val filter = step.filter.map(Predicate.create(_, input)).orNull
    if (filter != null) filter.initialize(partition)

    def add(buffer: InternalRow, row: InternalRow): Unit =
      if (merges) function.merge(buffer, row)
      else if (filter == null || filter.eval(row)) function.update(buffer, row)
  }

  private val imperatives = placed.zipWithIndex.collect {
    case ((step @ Step(function: ImperativeAggregate, _, _), start), result) =>
      new Imperative(function, step, start, result)
  }.toArray

  val buffers: Buffers = Buffers(types, { buffer =>
    initial.target(buffer)(InternalRow.empty)
    imperatives.foreach(_.function.initialize(buffer))
  })

  private val (joined, results) = (new JoinedRow, new SpecificInternalRow(steps.map(_.function.dataType)))

  /** Adds the next rows of a source. `groups` has the number of each, from `offset` on. */
  def add(source: Source, rows: Int, groups: Array[Byte], offset: Long): Unit = {
    var at = 0
    while (at < rows) {
      val buffer = buffers(Platform.getInt(groups, offset + 4L * at))
      val row = source.replay()
      change.target(buffer)(joined(buffer, row))
      var next = 0
      while (next < imperatives.length) {
        imperatives(next).add(buffer, row)
        next += 1
      }
      at += 1
    }
  }

  /** A group's buffers as another stage takes them. They are then of no more use here. */
  def serialized(group: Int): InternalRow = {
    val buffer = buffers(group)
    imperatives.foreach(_.function match {
      case typed: TypedImperativeAggregate[_] => typed.serializeAggregateBufferInPlace(buffer)
      case _ =>
    })
    buffer
  }

  def finished(group: Int): InternalRow = {
    val buffer = buffers(group)
    finish.target(results)(buffer)
    imperatives.foreach(own => results.update(own.result, own.function.eval(buffer)))
    results
  }
}

using System;

namespace Shop.Orders;

public delegate void Shipped(Order order);

/// <summary>Something that was bought.</summary>
[Serializable]
[Table("orders")]
public sealed class Order : IPriced
{
    private const int MaxLines = 50;
    private int lines, version;

    public event Shipped OnShipped;

    /// <summary>The sum of the lines.</summary>
    [JsonIgnore]
    public decimal Total { get; private set; } = 0;

    public bool Empty => lines == 0;

    public Order(int lines)
    {
        this.lines = lines;
    }

    #region Payment
    [Obsolete("Use PayAsync")]
    public void Pay() { }
    #endregion

#if DEBUG
    public async Task<T> PayAsync<T>(T card) where T : ICard
    {
        return await Charge(card);
    }
#endif

    public Line this[int i] => Lines[i];

    public static Order operator +(Order a, Order b) => a;
}

public interface IPriced
{
    decimal Total { get; }
}

public record Line(string Sku, int Count);

public struct Money { public long Cents; }

enum State
{
    Open,
    [Description("sent")]
    Shipped,
}

<?xml version="1.0" encoding="UTF-8"?>
<Invoice>
  <Header>
    <InvoiceNo>0000123</InvoiceNo>
    <InvoiceDate>2026-11-16</InvoiceDate>
    <Currency>VND</Currency>
    <PaymentMethod>CK</PaymentMethod>
  </Header>
  <Seller>
    <Name>Công ty Bán Hàng Mẫu</Name>
    <MST>0100109106</MST>
    <Address>Hà Nội</Address>
  </Seller>
  <Buyer>
    <Name>Công ty Mua Hàng Mẫu</Name>
    <MST>0300588569</MST>
    <Address>TP. Hồ Chí Minh</Address>
  </Buyer>
  <Lines>
    <Line index="1">
      <Name>Cước viễn thông</Name>
      <Unit>tháng</Unit>
      <Qty>3</Qty>
      <UnitPrice>33335</UnitPrice>
      <Amount>100005</Amount>
      <VatRate>10%</VatRate>
      <VatAmount>10001</VatAmount>
    </Line>
    <Line index="2">
      <Name>Giấy in</Name>
      <Unit>kg</Unit>
      <Qty>1.5</Qty>
      <UnitPrice>20001</UnitPrice>
      <Amount>30002</Amount>
      <VatRate>8%</VatRate>
      <VatAmount>2400</VatAmount>
    </Line>
  </Lines>
  <Totals>
    <TotalAmount>130007</TotalAmount>
    <TotalVat>12401</TotalVat>
    <GrandTotal>142408</GrandTotal>
  </Totals>
</Invoice>

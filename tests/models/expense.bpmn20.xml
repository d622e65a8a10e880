<?xml version="1.0" encoding="UTF-8"?>
<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
             xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
             xmlns:flowable="http://flowable.org/bpmn"
             xmlns:bpmndi="http://www.omg.org/spec/BPMN/20100524/DI"
             xmlns:dc="http://www.omg.org/spec/DD/20100524/DC"
             xmlns:di="http://www.omg.org/spec/DD/20100524/DI"
             targetNamespace="http://flowable.org/samples">
  <process id="expense" name="Expense claim" isExecutable="true">
    <documentation>Start with amount (a decimal). From 100 upwards, a manager and finance both approve.</documentation>
    <startEvent id="start"/>
    <userTask id="review" name="Review receipts" flowable:candidateGroups="accounting"/>
    <exclusiveGateway id="size" name="How much?" default="largeClaim"/>
    <parallelGateway id="fork"/>
    <userTask id="managerApproval" name="Manager approval" flowable:candidateGroups="managers"/>
    <userTask id="financeApproval" name="Finance approval" flowable:candidateGroups="finance"/>
    <parallelGateway id="join"/>
    <endEvent id="end"/>

    <sequenceFlow id="toReview" sourceRef="start" targetRef="review"/>
    <sequenceFlow id="toSize" sourceRef="review" targetRef="size"/>
    <sequenceFlow id="smallClaim" sourceRef="size" targetRef="end">
      <conditionExpression xsi:type="tFormalExpression"><![CDATA[${amount < 100}]]></conditionExpression>
    </sequenceFlow>
    <sequenceFlow id="largeClaim" sourceRef="size" targetRef="fork"/>
    <sequenceFlow id="toManager" sourceRef="fork" targetRef="managerApproval"/>
    <sequenceFlow id="toFinance" sourceRef="fork" targetRef="financeApproval"/>
    <sequenceFlow id="fromManager" sourceRef="managerApproval" targetRef="join"/>
    <sequenceFlow id="fromFinance" sourceRef="financeApproval" targetRef="join"/>
    <sequenceFlow id="toEnd" sourceRef="join" targetRef="end"/>
  </process>

  <bpmndi:BPMNDiagram id="diagram">
    <bpmndi:BPMNPlane id="plane" bpmnElement="expense">
      <bpmndi:BPMNShape id="startShape" bpmnElement="start">
        <dc:Bounds x="35" y="135" width="30" height="30"/>
      </bpmndi:BPMNShape>
      <bpmndi:BPMNShape id="reviewShape" bpmnElement="review">
        <dc:Bounds x="110" y="110" width="100" height="80"/>
      </bpmndi:BPMNShape>
      <bpmndi:BPMNShape id="sizeShape" bpmnElement="size">
        <dc:Bounds x="260" y="130" width="40" height="40"/>
      </bpmndi:BPMNShape>
      <bpmndi:BPMNShape id="forkShape" bpmnElement="fork">
        <dc:Bounds x="350" y="130" width="40" height="40"/>
      </bpmndi:BPMNShape>
      <bpmndi:BPMNShape id="managerApprovalShape" bpmnElement="managerApproval">
        <dc:Bounds x="440" y="40" width="100" height="80"/>
      </bpmndi:BPMNShape>
      <bpmndi:BPMNShape id="financeApprovalShape" bpmnElement="financeApproval">
        <dc:Bounds x="440" y="180" width="100" height="80"/>
      </bpmndi:BPMNShape>
      <bpmndi:BPMNShape id="joinShape" bpmnElement="join">
        <dc:Bounds x="590" y="130" width="40" height="40"/>
      </bpmndi:BPMNShape>
      <bpmndi:BPMNShape id="endShape" bpmnElement="end">
        <dc:Bounds x="685" y="135" width="30" height="30"/>
      </bpmndi:BPMNShape>
      <bpmndi:BPMNEdge id="toReviewEdge" bpmnElement="toReview">
        <di:waypoint x="65" y="150"/><di:waypoint x="110" y="150"/>
      </bpmndi:BPMNEdge>
      <bpmndi:BPMNEdge id="toSizeEdge" bpmnElement="toSize">
        <di:waypoint x="210" y="150"/><di:waypoint x="260" y="150"/>
      </bpmndi:BPMNEdge>
      <bpmndi:BPMNEdge id="smallClaimEdge" bpmnElement="smallClaim">
        <di:waypoint x="280" y="170"/><di:waypoint x="280" y="300"/><di:waypoint x="700" y="300"/><di:waypoint x="700" y="165"/>
      </bpmndi:BPMNEdge>
      <bpmndi:BPMNEdge id="largeClaimEdge" bpmnElement="largeClaim">
        <di:waypoint x="300" y="150"/><di:waypoint x="350" y="150"/>
      </bpmndi:BPMNEdge>
      <bpmndi:BPMNEdge id="toManagerEdge" bpmnElement="toManager">
        <di:waypoint x="370" y="130"/><di:waypoint x="370" y="80"/><di:waypoint x="440" y="80"/>
      </bpmndi:BPMNEdge>
      <bpmndi:BPMNEdge id="toFinanceEdge" bpmnElement="toFinance">
        <di:waypoint x="370" y="170"/><di:waypoint x="370" y="220"/><di:waypoint x="440" y="220"/>
      </bpmndi:BPMNEdge>
      <bpmndi:BPMNEdge id="fromManagerEdge" bpmnElement="fromManager">
        <di:waypoint x="540" y="80"/><di:waypoint x="610" y="80"/><di:waypoint x="610" y="130"/>
      </bpmndi:BPMNEdge>
      <bpmndi:BPMNEdge id="fromFinanceEdge" bpmnElement="fromFinance">
        <di:waypoint x="540" y="220"/><di:waypoint x="610" y="220"/><di:waypoint x="610" y="170"/>
      </bpmndi:BPMNEdge>
      <bpmndi:BPMNEdge id="toEndEdge" bpmnElement="toEnd">
        <di:waypoint x="630" y="150"/><di:waypoint x="685" y="150"/>
      </bpmndi:BPMNEdge>
    </bpmndi:BPMNPlane>
  </bpmndi:BPMNDiagram>
</definitions>
